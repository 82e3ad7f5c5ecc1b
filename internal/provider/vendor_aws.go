package provider

import "slices"

// AWS is Elastic Load Balancing, under either of Amazon's controllers.
const AWS Name = "aws"

const awsPrefix = "service.beta.kubernetes.io/aws-load-balancer-"

var aws = vendor{
	name: AWS, title: "AWS",
	source: "kubernetes/cloud-provider-aws", versionRead: "v1.36.1",
	leftAlone:   "its controllers publish a hostname and no IP, so pods already go through the load balancer",
	providerIDs: []string{"aws://"},
	classes:     []string{"service.k8s.aws/nlb", "eks.amazonaws.com/nlb"},
	prefixes:    []string{awsPrefix},
	keys: slices.Concat(
		keysOn(topicProxy, awsPrefix, "proxy-protocol", "proxy-protocol-per-target-group"),
		keysOn(topicL4, awsPrefix, "backend-protocol"),
		keysOn(topicCertificate, awsPrefix, "ssl-cert"),
		keysOn(topicAddress, awsPrefix, "eip-allocations", "private-ipv4-addresses", "ipv6-addresses"),
		keysOn(topicInternal, awsPrefix, "internal", "scheme"),
		keysOn(topicNodes, awsPrefix, "target-node-labels"),
	),
	read: func(s service) Reading { return Reading{HostnameOnly: true, Unsure: s.provider.vendor.leftAlone} },
}
