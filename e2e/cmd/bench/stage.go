package main

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// stage has lbshim and the stub side by side, each a process of its own behind a copy of the chart's registration.
// Each variant has a namespace of its name.
type stage struct {
	server      *apiserver.Server
	certificate []byte
	lbshim      string
	processes   []*apiserver.Process
}

func (s *stage) stop() {
	for _, process := range s.processes {
		process.Kill()
	}
}

func (s *stage) start(ctx context.Context) error {
	stubAddress, err := s.startServers(ctx)
	if err != nil {
		return err
	}
	// The hold policy would make the rewrite before any webhook saw the VIP.
	if _, err := s.server.InstallChart(ctx, benchValues+"holdPolicy: {enabled: false}"); err != nil {
		return err
	}
	for _, v := range []variant{noAdmission, emptyHook, cannedHook, realHook} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: string(v)}}
		if _, err := s.server.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return s.register(ctx, map[variant]string{realHook: s.lbshim, emptyHook: stubAddress, cannedHook: stubAddress + "/canned"})
}

func (s *stage) startServers(ctx context.Context) (stubAddress string, err error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	s.certificate = certificate
	for name, content := range map[string][]byte{"tls.crt": certificate, "tls.key": key, "config.yaml": []byte("provider: hetzner")} {
		err = errors.Join(err, os.WriteFile(filepath.Join(s.server.Dir, name), content, 0o600))
	}
	binary, buildErr := s.server.Binary(ctx)
	self, selfErr := os.Executable()
	if err := errors.Join(err, buildErr, selfErr); err != nil {
		return "", err
	}
	s.lbshim, err = s.serve(ctx, binary, "webhook", "--config=config.yaml", "--kubeconfig="+s.server.Kubeconfig,
		"--tls-cert-file=tls.crt", "--tls-key-file=tls.key", "--metrics-listen=127.0.0.1:0", "--listen")
	if err != nil {
		return "", err
	}
	return s.serve(ctx, self, "-stub")
}

// serve runs a program with a free address as its last argument, and waits until it listens there.
func (s *stage) serve(ctx context.Context, program string, args ...string) (string, error) {
	listen, err := apiserver.FreeAddress()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, program, append(args, listen)...)
	cmd.Dir = s.server.Dir
	process, err := apiserver.StartProcess(cmd, filepath.Join(s.server.Dir, filepath.Base(program)+".log"))
	if err != nil {
		return "", err
	}
	s.processes = append(s.processes, process)
	return listen, process.WaitUntil(ctx, func() error {
		connection, err := net.Dial("tcp", listen)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// register replaces the chart's webhook configurations with one copy for each variant.
func (s *stage) register(ctx context.Context, targets map[variant]string) error {
	api := s.server.Client.AdmissionregistrationV1()
	mutating, mutatingErr := api.MutatingWebhookConfigurations().Get(ctx, apiserver.ReleaseName, metav1.GetOptions{})
	validating, validatingErr := api.ValidatingWebhookConfigurations().Get(ctx, apiserver.ReleaseName, metav1.GetOptions{})
	err := errors.Join(mutatingErr, validatingErr,
		api.MutatingWebhookConfigurations().Delete(ctx, apiserver.ReleaseName, metav1.DeleteOptions{}),
		api.ValidatingWebhookConfigurations().Delete(ctx, apiserver.ReleaseName, metav1.DeleteOptions{}))
	if err != nil {
		return err
	}
	for v, target := range targets {
		there := &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: string(v)}}
		direct := func(chart registration.WebhookClientConfig) registration.WebhookClientConfig {
			return registration.WebhookClientConfig{URL: new("https://" + target + *chart.Service.Path), CABundle: s.certificate}
		}
		m, val := mutating.DeepCopy(), validating.DeepCopy()
		m.ObjectMeta, val.ObjectMeta = metav1.ObjectMeta{Name: string(v)}, metav1.ObjectMeta{Name: string(v)}
		for i, hook := range m.Webhooks {
			m.Webhooks[i].NamespaceSelector, m.Webhooks[i].ClientConfig = there, direct(hook.ClientConfig)
		}
		for i, hook := range val.Webhooks {
			val.Webhooks[i].NamespaceSelector, val.Webhooks[i].ClientConfig = there, direct(hook.ClientConfig)
		}
		_, mutatingErr = api.MutatingWebhookConfigurations().Create(ctx, m, metav1.CreateOptions{})
		_, validatingErr = api.ValidatingWebhookConfigurations().Create(ctx, val, metav1.CreateOptions{})
		err = errors.Join(err, mutatingErr, validatingErr)
	}
	return err
}
