package provider

// Name identifies a provider in the config and on the command line.
type Name string

// Auto picks the provider from the nodes' providerID. Each vendor's own name is in its file.
const Auto Name = "auto"

// builtIn lists every vendor that lbshim knows, in the order that the docs show them.
var builtIn = []*vendor{
	&scaleway,
	&hetzner,
	&vcd,
	&metalLB,
	&digitalOcean,
	&openstack,
	&linode,
	&vultr,
	&cloudstack,
	&oci,
	&civo,
	&aws,
	&azure,
	&gke,
	&cilium,
	&kubeVIP,
	&exoscale,
	&cloudscale,
	&avi,
	&k3s,
}

// Names returns the names of the built-in providers, those that are left alone included.
func Names() []Name {
	names := make([]Name, len(builtIn))
	for i, v := range builtIn {
		names[i] = v.name
	}
	return names
}
