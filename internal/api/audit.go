package api

// The Lease in which the leading patcher keeps what its audit has to remember. Later releases must read this format.
const (
	// AuditLeaseSuffix follows the release's name.
	AuditLeaseSuffix = "-audit"
	// AnnotationTold holds a digest for each Service and rule that has had its Event, one after another.
	AnnotationTold = Prefix + "told"
	// AnnotationToldEpoch counts the times that digests were taken out.
	AnnotationToldEpoch = Prefix + "told-epoch"
	// AnnotationDetectedProvider is for those who may not list nodes.
	AnnotationDetectedProvider = Prefix + "detected-provider"
)

// A namespace's PolicyReport has this name, and LabelManagedBy with the value Name.
const (
	ReportName     = Name
	LabelManagedBy = "app.kubernetes.io/managed-by"
)
