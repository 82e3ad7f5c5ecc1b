package fakecloud

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reserved is the part of Range that the customer has reserved, so that a Service may ask for an address in it.
var Reserved = netip.MustParsePrefix("198.18.255.0/24")

// restAPI serves JSON, one request at a time. Its lock guards the state of the fake that embeds it.
type restAPI struct {
	mu     sync.Mutex
	mux    http.ServeMux
	outage bool
	// errorBody puts a refusal in the vendor's own form.
	errorBody func(*refusal) any
}

func (a *restAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, pattern := a.mux.Handler(r); pattern == "" {
		// A 404 would tell the controller that something is gone, and hide the gap in the fake.
		a.respond(w, nil, refuse(http.StatusNotImplemented, "the fake has no %s %s", r.Method, r.URL.Path))
		return
	}
	a.mux.ServeHTTP(w, r)
}

func (a *restAPI) SetOutage(on bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.outage = on
}

func (a *restAPI) respond(w http.ResponseWriter, body any, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		refused := &refusal{http.StatusBadRequest, err.Error()}
		errors.As(err, &refused)
		w.WriteHeader(refused.status)
		body = a.errorBody(refused)
	}
	_ = json.NewEncoder(w).Encode(body) // The controller may have been stopped.
}

// noBody is a request or a response without content.
type noBody struct{}

// route serves a pattern of http.ServeMux with a function of the decoded request.
func route[In, Out any](a *restAPI, pattern string, handle func(*http.Request, *In) (Out, error)) {
	a.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			a.respond(w, nil, err)
			return
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.outage && r.Method != http.MethodGet {
			// The SDKs would wait and repeat the call after a 502, 503 or 504.
			a.respond(w, nil, refuse(http.StatusInternalServerError, "the cloud has an outage"))
			return
		}
		out, err := handle(r, &in)
		a.respond(w, out, err)
	})
}

// routeTo is route for a pattern whose path names something that must exist.
func routeTo[T, In, Out any](
	a *restAPI, pattern string, find func(*http.Request) *T, handle func(*T, *In) (Out, error),
) {
	route(a, pattern, func(r *http.Request, in *In) (out Out, err error) {
		found := find(r)
		if found == nil {
			return out, notFound(r.URL.Path)
		}
		return handle(found, in)
	})
}

type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func notFound(what string) error { return refuse(http.StatusNotFound, "%s not found", what) }

func invalid(field, value string) error {
	return refuse(http.StatusBadRequest, "invalid %s %q", field, value)
}

// pathID is 0, which names nothing, unless that part of the path is a number.
func pathID(r *http.Request, name string) int {
	id, _ := strconv.Atoi(r.PathValue(name))
	return id
}

// oldestFirst lists things whose IDs were given out in order.
func oldestFirst[ID cmp.Ordered, T any](byID map[ID]T) (list []T) {
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		list = append(list, byID[id])
	}
	return list
}

// addressCounter gives out the addresses of Range in order.
type addressCounter struct{ last netip.Addr }

func (c *addressCounter) next() netip.Addr {
	c.last = cmp.Or(c.last, Range.Addr()).Next()
	return c.last
}

// ipv6Twin is the IPv6 address of the load balancer that has this IPv4 one.
func ipv6Twin(ip netip.Addr) string {
	return netip.MustParseAddr("2001:db8::" + ip.String()).String()
}

func readyNode(name, providerID, internalIP string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		Spec:       corev1.NodeSpec{ProviderID: providerID},
		Status: corev1.NodeStatus{
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: internalIP}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func providerFlags(cloudProvider string) []string {
	return []string{"--cloud-provider=" + cloudProvider, "--allow-untagged-cloud"}
}

func sortedListeners(listeners []Listener) []Listener {
	slices.SortFunc(listeners, func(a, b Listener) int { return cmp.Compare(a.Port, b.Port) })
	return listeners
}
