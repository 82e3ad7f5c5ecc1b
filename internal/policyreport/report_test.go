package policyreport

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
)

func TestAFullReportStillCountsEveryViolation(t *testing.T) {
	var report Report
	for range 5000 {
		report.Add(corev1.ObjectReference{Name: "web"}, finding.Finding{Rule: "r", Message: strings.Repeat("<", 200)}, config.ModeAudit)
	}
	if size := len(encode(&report)); size < maxResultBytes || size > maxResultBytes+4096 || report.Summary.Fail != 5000 {
		t.Errorf("the report has %d bytes and counts %d", size, report.Summary.Fail)
	}
}
