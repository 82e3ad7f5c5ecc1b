// Package policyreport shows violations as PolicyReports, the objects that policy dashboards read.
// It declares the few fields that it writes, which keeps a client for the CRD out of the binary.
package policyreport

import (
	"crypto/sha256"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
)

// maxResultBytes keeps a report far below what the API server can store.
const maxResultBytes = 256 << 10

// Report is the content of one namespace's PolicyReport.
type Report struct {
	Summary summary  `json:"summary"`
	Results []result `json:"results"`

	resultBytes int
}

// summary has the zeros too, since kubectl prints a column for each.
type summary struct {
	Pass  int `json:"pass"`
	Fail  int `json:"fail"`
	Warn  int `json:"warn"`
	Error int `json:"error"`
	Skip  int `json:"skip"`
}

// result has no timestamp, so that the same violations always make the same report.
type result struct {
	Source     string                   `json:"source"`
	Category   string                   `json:"category"`
	Policy     string                   `json:"policy"`
	Rule       finding.Code             `json:"rule"`
	Result     string                   `json:"result"`
	Message    string                   `json:"message"`
	Resources  []corev1.ObjectReference `json:"resources"`
	Properties properties               `json:"properties"`
}

type properties struct {
	Mode  config.Mode `json:"mode"`
	Field string      `json:"field"`
}

// Add counts a violation, and lists it unless the report is full.
func (r *Report) Add(service corev1.ObjectReference, broken finding.Finding, mode config.Mode) {
	r.Summary.Fail++
	if r.resultBytes >= maxResultBytes {
		return
	}
	added := result{
		Source: api.Name, Category: "Load balancers", Policy: broken.Rule, Rule: broken.Code, Result: "fail",
		Message: broken.String(), Resources: []corev1.ObjectReference{service},
		Properties: properties{Mode: mode, Field: broken.Field},
	}
	r.Results = append(r.Results, added)
	r.resultBytes += len(encode(added))
}

// Digest is equal for reports of equal content.
type Digest [sha256.Size]byte

// Digest lets a caller compare reports without keeping them.
func (r *Report) Digest() Digest { return sha256.Sum256(encode(r)) }

func encode[T result | *Report | object](value T) []byte {
	// Strings, numbers and structs of them always encode.
	encoded, _ := json.Marshal(value)
	return encoded
}
