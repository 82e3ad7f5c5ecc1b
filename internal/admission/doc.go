// Package admission decides what admission does to a Service. It is pure, so the webhook and the CLI cannot disagree.
//
// Skip lets through what lbshim has no say in, such as a cloud controller's own writes (controller.go).
// Anything else goes through Mutate, then Validate.
//
// Mutate never denies. Its steps:
//
//  1. record.go: if the request is lbshim's own output, return it. Else start from the stored lbshim.io/applied,
//     and put back what the request dropped. An incoming record is never trusted. A new load balancer may come with
//     an export's keys (restore.go) or with those of an earlier one (leftovers.go).
//  2. translate.go: for each row of the intent table, write a new or changed annotation (write.go), take back a
//     removed one (takeback.go) but for what the user's manifest states (manifest.go), or apply a default (defaults.go).
//     A refused intent gets another turn after the others, and is admitted if step 4 makes it hold (refusals.go).
//  3. follow.go: translate again what a change of ports or IP families has outdated.
//  4. annotations.go: apply the policy's annotation defaults, or let them give way.
//  5. address.go: name the pool that must give an address. The caller reserves one and calls Assign.
//
// Validate is the source of every denial. A change to another type gets one finding (typechange.go). Otherwise:
//
//  1. Translate again, to learn what lbshim wrote and what it refused (refusals.go).
//  2. Check the vendor's keys (vendorchecks.go) and the policy's rules. An update answers only for the faults that it adds.
//  3. Sort the findings by mode into a Verdict. The caller binds the addresses.
//
// StoredFindings judges a Service at rest with the same checks.
package admission
