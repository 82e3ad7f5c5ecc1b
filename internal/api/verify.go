package api

// The pod of `lbshim verify`.
const (
	// LabelVerify is on each such pod. Its value is the pod's name, so that no Service's selector can have it.
	LabelVerify = Prefix + "verify"
	// ProbeCommand is what the pod runs. The command line and the image may be of different releases, so a change
	// to its arguments or results that an older one would misread needs a new name.
	ProbeCommand = "verify-probe"
)
