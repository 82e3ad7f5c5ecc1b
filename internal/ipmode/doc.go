// Package ipmode decides a Service's status.loadBalancer.ingress[].ipMode, and works out the write that brings it about.
//
// A Service says what its owner wants, and the load balancer is what the cloud controller last managed to build.
// ipMode follows the load balancer, so what has been seen of it is kept on the Service (evidence.go):
//
//   - One that passed packets through gets Proxy only at a new address (kind.go).
//   - A trigger that has gone from the Service still counts (trigger.go), until a sync that began after the edit has
//     succeeded (proof.go) on a provider that is known to apply that edit.
//   - Keeping a Proxy that works needs no evidence.
package ipmode
