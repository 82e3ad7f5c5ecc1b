package api

// The Lease that claims a pool address. Later releases must read this format.
const (
	ClaimNamePrefix = "lbshim-ip-"
	// LabelClaim holds ClaimVersion.
	LabelClaim   = Prefix + "claim"
	ClaimVersion = "v1"
	LabelPool    = Prefix + "pool"
	// LabelQuotaNamespace is absent from the claims of the first release.
	LabelQuotaNamespace = Prefix + "quota-namespace"

	AnnotationClaimState        = Prefix + "state"
	AnnotationClaimNamespace    = Prefix + "service-namespace"
	AnnotationClaimName         = Prefix + "service-name"
	AnnotationClaimGenerateName = Prefix + "service-generate-name"
	AnnotationClaimWaitingFor   = Prefix + "waiting-for"
)
