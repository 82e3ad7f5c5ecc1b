package policyreport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/lbshim/lbshim/internal/api"
)

const (
	// Kind is the kind of a report.
	Kind = "PolicyReport"

	groupVersion = "wgpolicyk8s.io/v1alpha2"
	resource     = "policyreports"
	// pageSize keeps a page of full reports near 2 MiB.
	pageSize = "8"
)

// ErrNoCRD means that the cluster does not serve PolicyReports.
var ErrNoCRD = errors.New("the cluster has no CRD for " + groupVersion + " " + Kind)

type object struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Report
}

// Stored is what is known of a report in the cluster. The zero value stands for none.
type Stored struct {
	Digest  Digest
	version string
}

// Store reads and writes lbshim's reports, and no others: those that have both its name and its label.
type Store struct{ client rest.Interface }

// NewStore makes no request.
func NewStore(client kubernetes.Interface) Store { return Store{client.Discovery().RESTClient()} }

// List returns the reports by namespace, or ErrNoCRD.
func (s Store) List(ctx context.Context) (map[string]Stored, error) {
	if err := s.checkServed(ctx); err != nil {
		return nil, err
	}
	stored := map[string]Stored{}
	for next := ""; ; {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []object        `json:"items"`
		}
		request := s.request(http.MethodGet).Resource(resource).Param("limit", pageSize).Param("continue", next).
			Param("fieldSelector", "metadata.name="+api.ReportName).Param("labelSelector", api.LabelManagedBy+"="+api.Name)
		if err := do(ctx, request, &page); err != nil {
			return nil, fmt.Errorf("list PolicyReports: %w", err)
		}
		for _, item := range page.Items {
			stored[item.Metadata.Namespace] = Stored{item.Digest(), item.Metadata.ResourceVersion}
		}
		if next = page.Metadata.Continue; next == "" {
			return stored, nil
		}
	}
}

// checkServed asks discovery, which needs no rights. Without the right to it, a list is refused even where there is no CRD.
func (s Store) checkServed(ctx context.Context) error {
	var served metav1.APIResourceList
	if err := do(ctx, s.request(http.MethodGet), &served); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("look for the PolicyReport CRD: %w", err)
	}
	if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource }) {
		return ErrNoCRD
	}
	return nil
}

// Put creates a namespace's report, or replaces the old one if that has not changed since it was seen.
func (s Store) Put(ctx context.Context, namespace string, report *Report, old Stored) (Stored, error) {
	request := s.request(http.MethodPost)
	if old.version != "" {
		request = s.request(http.MethodPut).Name(api.ReportName)
	}
	body := encode(object{
		TypeMeta: metav1.TypeMeta{APIVersion: groupVersion, Kind: Kind},
		Metadata: metav1.ObjectMeta{
			Name: api.ReportName, ResourceVersion: old.version,
			Labels: map[string]string{api.LabelName: api.Name, api.LabelManagedBy: api.Name},
		},
		Report: *report,
	})
	var written metav1.PartialObjectMetadata
	request = request.Namespace(namespace).Resource(resource).Param("fieldManager", api.FieldManager).Body(body)
	if err := do(ctx, request, &written); err != nil {
		return old, fmt.Errorf("write the PolicyReport of namespace %s: %w", namespace, err)
	}
	return Stored{report.Digest(), written.ResourceVersion}, nil
}

// Delete removes a namespace's report, unless it has changed since it was seen.
func (s Store) Delete(ctx context.Context, namespace string, old Stored) error {
	unchanged := fmt.Appendf(nil, `{"preconditions": {"resourceVersion": %q}}`, old.version)
	err := s.request(http.MethodDelete).Namespace(namespace).Resource(resource).Name(api.ReportName).Body(unchanged).Do(ctx).Error()
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the PolicyReport of namespace %s: %w", namespace, err)
	}
	return nil
}

// request asks for JSON, since the client may prefer protobuf, which custom resources lack.
func (s Store) request(method string) *rest.Request {
	return s.client.Verb(method).AbsPath("/apis", groupVersion).
		SetHeader("Accept", runtime.ContentTypeJSON).SetHeader("Content-Type", runtime.ContentTypeJSON)
}

func do[Answer any](ctx context.Context, request *rest.Request, answer *Answer) error {
	response := request.Do(ctx)
	body, err := response.Raw()
	if err != nil {
		// Unlike Raw's, this error has the API server's own words.
		return response.Error()
	}
	return json.Unmarshal(body, answer)
}
