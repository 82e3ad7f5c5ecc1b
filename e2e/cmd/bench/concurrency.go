package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lbshim/lbshim/internal/api"
)

// measureConcurrency calls one replica directly, each client on a connection of its own.
func measureConcurrency(ctx context.Context, s *stage) error {
	const clients, each = 200, 100
	svc, err := s.server.Client.CoreV1().Services(string(noAdmission)).Get(ctx, "held", metav1.GetOptions{})
	if err != nil {
		return err
	}
	review, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Operation: admissionv1.Update, SubResource: "status",
			Kind:   metav1.GroupVersionKind{Version: "v1", Kind: "Service"},
			Object: runtime.RawExtension{Object: svc}, OldObject: runtime.RawExtension{Object: svc},
		},
	})
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.certificate)

	var (
		running sync.WaitGroup
		mu      sync.Mutex
		took    samples
		failed  int
	)
	began := time.Now()
	for range clients {
		running.Go(func() {
			client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
			defer client.CloseIdleConnections()
			for range each {
				start := time.Now()
				ok := patches(client, "https://"+s.lbshim+api.PathMutateStatus, review)
				mu.Lock()
				if took = append(took, time.Since(start)); !ok {
					failed++
				}
				mu.Unlock()
			}
		})
	}
	running.Wait()
	fmt.Printf("\n%d clients on one replica: %d errors in %d reviews, %.0f a second, p50 %.1f ms, p99 %.1f ms\n",
		clients, failed, len(took), float64(len(took))/time.Since(began).Seconds(), took.ms(50), took.ms(99))
	return nil
}

func patches(client *http.Client, url string, review []byte) bool {
	response, err := client.Post(url, "application/json", bytes.NewReader(review))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	const emptyPatch = "W10="
	return err == nil && gjson.GetBytes(answer, "response.allowed").Bool() &&
		gjson.GetBytes(answer, "response.patch").Str != emptyPatch
}
