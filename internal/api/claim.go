package api

// The Lease that claims a pool address. Later releases must read this format.
const (
	ClaimNamePrefix = "lbshim-ip-"
	// LabelClaim holds ClaimVersion.
	LabelClaim   = Prefix + "claim"
	ClaimVersion = "v1"
	LabelPool    = Prefix + "pool"

	AnnotationClaimState        = Prefix + "state"
	AnnotationClaimNamespace    = Prefix + "service-namespace"
	AnnotationClaimName         = Prefix + "service-name"
	AnnotationClaimGenerateName = Prefix + "service-generate-name"
)
