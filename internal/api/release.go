package api

const (
	// Name is the source of lbshim's Events, and the value of LabelName.
	Name = "lbshim"
	// FieldManager is the manager of each of lbshim's writes.
	FieldManager = Name
	// LabelName is on every object of a release, and on those that outlive it.
	LabelName = "app.kubernetes.io/name"
	// ReleaseSelector matches the objects that have LabelName.
	ReleaseSelector = LabelName + "=" + Name
)

// The release's ConfigMap.
const (
	ConfigVersion        = Prefix + "v1"
	ConfigKey            = "config.yaml"
	AnnotationTLSSecret  = Prefix + "tls-secret"
	AnnotationPatcher    = Prefix + "patcher"
	AnnotationHoldPolicy = Prefix + "hold-policy"
)

// AnnotationConfig holds a pod's own copy of the config.
const AnnotationConfig = Prefix + "config"
