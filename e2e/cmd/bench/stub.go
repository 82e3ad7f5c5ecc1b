package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// cannedPatches are as large as lbshim's for the same requests.
var cannedPatches = map[string]string{
	"/canned/mutate-status": `[{"op":"add","path":"/status/loadBalancer/ingress/0/ipMode","value":"Proxy"}]`,
	"/canned/mutate": `[{"op":"add","path":"/metadata/annotations/load-balancer.hetzner.cloud~1uses-proxyprotocol","value":"true"},` +
		`{"op":"add","path":"/metadata/annotations/example.com~1applied",` +
		`"value":"a record of the annotation that was written, as long as the one that lbshim keeps"}]`,
}

// serveStub is the least that a webhook can do: find the request's uid and allow it.
func serveStub(ctx context.Context, listen string) error {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	server := &http.Server{Addr: listen, Protocols: &protocols, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		patch := ""
		if canned, found := cannedPatches[r.URL.Path]; found {
			patch = `,"patchType":"JSONPatch","patch":"` + base64.StdEncoding.EncodeToString([]byte(canned)) + `"`
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w,
			`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":%q,"allowed":true%s}}`,
			gjson.GetBytes(body, "request.uid").Str, patch)
	})}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	return server.ListenAndServeTLS("tls.crt", "tls.key")
}
