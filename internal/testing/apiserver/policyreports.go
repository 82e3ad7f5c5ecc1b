package apiserver

import (
	"cmp"
	"os"
	"testing"
)

// standInCRD has the names, and the types of those fields that lbshim writes. The API server drops any other field.
const standInCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: policyreports.wgpolicyk8s.io}
spec:
  group: wgpolicyk8s.io
  scope: Namespaced
  names: {kind: PolicyReport, plural: policyreports}
  versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            summary:
              type: object
              properties: {pass: &count {type: integer}, fail: *count, warn: *count, error: *count, skip: *count}
            results:
              type: array
              items:
                type: object
                required: [policy]
                properties:
                  policy: &text {type: string}
                  rule: *text
                  source: *text
                  category: *text
                  message: *text
                  result: {type: string, enum: [pass, fail, warn, error, skip]}
                  properties: {type: object, additionalProperties: *text}
                  resources:
                    type: array
                    items: {type: object, properties: {apiVersion: *text, kind: *text, namespace: *text, name: *text, uid: *text}}
`

// InstallPolicyReportCRD installs the file that POLICY_REPORT_CRD names, or else a stand-in.
func (s *Server) InstallPolicyReportCRD(t testing.TB) {
	t.Helper()
	_, err := s.Kubectl(t.Context(), standInCRD, "apply", "--server-side", "--filename", cmp.Or(os.Getenv("POLICY_REPORT_CRD"), "-"))
	Must(t, err)
	_, err = s.Kubectl(t.Context(), "", "wait", "--for=condition=Established", "crd/policyreports.wgpolicyk8s.io")
	Must(t, err)
}
