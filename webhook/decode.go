package webhook

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
)

// As lenient as the API server's own decoder, which is also quicker.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// objects are a review's Service and its stored form, still in JSON.
type objects struct{ current, old jsontext.Value }

//nolint:staticcheck // It does not know the embed option of JSON v2.
type envelope struct {
	Request *struct {
		Object    jsontext.Value `json:"object,omitzero"`
		OldObject jsontext.Value `json:"oldObject,omitzero"`
		Rest      jsontext.Value `json:",embed"`
	} `json:"request"`
	Rest jsontext.Value `json:",embed"`
}

// splitReview takes the objects out of a review. They are nine tenths of its bytes,
// and kubewebhook would scan them four times without using them. It also panics on a review with no request.
func splitReview(body []byte) (rest []byte, taken objects, err error) {
	var review envelope
	if err := json.Unmarshal(body, &review, lenient); err != nil {
		return nil, taken, fmt.Errorf("the body is not a JSON AdmissionReview: %.200w", err)
	}
	if review.Request == nil {
		return nil, taken, errors.New("the AdmissionReview has no request")
	}
	taken = objects{current: review.Request.Object, old: review.Request.OldObject}
	review.Request.Object, review.Request.OldObject = nil, nil
	rest, err = json.Marshal(&review, lenient)
	return rest, taken, err
}

func decodeService(raw jsontext.Value, namespace string) (*corev1.Service, error) {
	svc := &corev1.Service{}
	if err := decodeObject(raw, svc); err != nil {
		return nil, err
	}
	svc.Namespace = cmp.Or(svc.Namespace, namespace)
	return svc, nil
}

// decodeStatus gives a Service that has only its status.
func decodeStatus(raw jsontext.Value) (*corev1.Service, error) {
	var wire struct {
		Status corev1.ServiceStatus `json:"status"`
	}
	err := decodeObject(raw, &wire)
	return &corev1.Service{Status: wire.Status}, err
}

func decodeObject[Wire any](raw jsontext.Value, into *Wire) error {
	if len(raw) == 0 || raw.Kind() == 'n' {
		return errors.New("it is missing")
	}
	return json.Unmarshal(raw, into, lenient)
}
