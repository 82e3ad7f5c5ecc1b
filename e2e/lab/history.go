package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// KeepHistoryFlag stops kube-apiserver from compacting what History reads.
const KeepHistoryFlag = "--etcd-compaction-interval=0"

// watchAnswer is one message of etcd's JSON gateway.
type watchAnswer struct {
	Result struct {
		Events []struct {
			KV struct {
				Value       []byte `json:"value"`
				ModRevision int64  `json:"mod_revision,string"`
			} `json:"kv"`
		} `json:"events"`
	} `json:"result"`
}

// History returns every stored revision of a Service, from the given one to the present.
// It watches etcd itself: a watch through the API server would lose revisions at a restart.
func History(ctx context.Context, server *apiserver.Server, from *corev1.Service) ([]*corev1.Service, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	present, err := server.Client.CoreV1().Services(from.Namespace).Get(ctx, from.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	response, err := watchEtcd(ctx, server.EtcdURL(), "/registry/services/specs/"+from.Namespace+"/"+from.Name, from.ResourceVersion)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()

	var revisions []*corev1.Service
	for answers := json.NewDecoder(response.Body); ; {
		var answer watchAnswer
		if err := answers.Decode(&answer); err != nil {
			return nil, fmt.Errorf("reading the history of %s: %w", from.Name, err)
		}
		for _, event := range answer.Result.Events {
			svc := &corev1.Service{}
			if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(event.KV.Value, nil, svc); err != nil {
				return nil, err
			}
			svc.ResourceVersion = strconv.FormatInt(event.KV.ModRevision, 10)
			revisions = append(revisions, svc)
			if svc.ResourceVersion == present.ResourceVersion {
				return revisions, nil
			}
		}
	}
}

func watchEtcd(ctx context.Context, etcd, key, revision string) (*http.Response, error) {
	encodedKey, err := json.Marshal([]byte(key))
	if err != nil {
		return nil, err
	}
	body := fmt.Appendf(nil, `{"create_request": {"key": %s, "start_revision": %s}}`, encodedKey, revision)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, etcd+"/v3/watch", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return http.DefaultClient.Do(request)
}

// IPMode returns the mode of svc's first address, or "" if it has no address or no mode.
func IPMode(svc *corev1.Service) corev1.LoadBalancerIPMode {
	if entries := svc.Status.LoadBalancer.Ingress; len(entries) > 0 && entries[0].IPMode != nil {
		return *entries[0].IPMode
	}
	return ""
}

// Count says how many of the revisions have that mode.
func Count(revisions []*corev1.Service, mode corev1.LoadBalancerIPMode) int {
	var n int
	for _, svc := range revisions {
		if IPMode(svc) == mode {
			n++
		}
	}
	return n
}
