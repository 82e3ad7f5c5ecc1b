package main

import (
	"errors"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/certs"
)

// certFlags say where the webhook's serving certificate comes from.
type certFlags struct {
	certFile, keyFile string
	secret            certs.SecretOptions
}

func (f *certFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.certFile, "tls-cert-file", "",
		"serve this PEM certificate, reloaded when it changes, instead of the one in --cert-secret")
	flags.StringVar(&f.keyFile, "tls-key-file", "", "the key of --tls-cert-file")
	flags.StringVar((*string)(&f.secret.Mode), "cert-mode", string(certs.ModeBuiltin),
		"who fills --cert-secret: builtin (lbshim), cert-manager, or secret (you)")
	flags.StringVar(&f.secret.Secret, "cert-secret", "lbshim-tls", "the Secret in --namespace that holds the serving certificate")
	flags.StringVar(&f.secret.Webhook, "webhook-name", "lbshim",
		"the name of the webhook's Service and of both webhook configurations")
	flags.DurationVar(&f.secret.Lifetime, "cert-lifetime", certs.DefaultLifetime,
		"the lifetime of a built-in certificate, which is renewed after two thirds of it")
	flags.DurationVar(&f.secret.CALifetime, "ca-lifetime", certs.DefaultCALifetime,
		"the lifetime of the built-in CA, which is replaced after two thirds of it")
}

func (f *certFlags) source(
	client kubernetes.Interface, namespace string, log *slog.Logger, reg prometheus.Registerer,
) (certs.Source, error) {
	switch {
	case (f.certFile == "") != (f.keyFile == ""):
		return nil, errors.New("--tls-cert-file and --tls-key-file go together")
	case f.certFile != "":
		return certs.FromFiles(f.certFile, f.keyFile, log, reg)
	}
	opts := f.secret
	opts.Namespace = namespace
	return certs.FromSecret(client, opts, log, reg)
}
