package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// syncWatcher follows one run of a controller.
type syncWatcher interface {
	// catchUp returns once the controller has seen every write made so far.
	catchUp(ctx context.Context) error
	// settle returns once the controller is done with the Service as it is stored, retries aside.
	// failure is the error of its last sync, or empty.
	settle(ctx context.Context, svc *corev1.Service) (failure string, err error)
}

// What Kubernetes' service controller logs. Its Events say the same, but are rate-limited.
var (
	syncBegan    = regexp.MustCompile(`(?:Ensuring|Deleting existing) load balancer for service (\S+)`)
	syncFinished = regexp.MustCompile(`Finished syncing service "(\S+)"`)
	syncFailed   = regexp.MustCompile(`error processing service (\S+) \(retrying[^)]*\): (.*)`)

	cleanupFailed = regexp.MustCompile(`^failed to (check if|delete|remove) load balancer`)
)

// syncState is what the log says of one Service so far.
type syncState struct {
	lines   int
	running bool
	failure string
	// failedCleanups counts on through later syncs.
	failedCleanups int
}

// endlessCleanups in one wait show a loop. While a delete fails, Scaleway's controller adds and removes its ID,
// and each of those writes starts another sync at once.
const endlessCleanups = 20

// serviceController reads a cloud controller manager's log.
type serviceController struct {
	server  *apiserver.Server
	process *apiserver.Process
	logPath string

	reading  sync.Mutex
	offset   int64
	services map[string]syncState

	marking      sync.Mutex
	markersMade  atomic.Int64
	markerSynced int64
}

func watchServiceController(r *rig) syncWatcher {
	return &serviceController{server: r.Server, process: r.controller, logPath: r.logPath, services: map[string]syncState{}}
}

// catchUp makes a marker Service and waits for its sync: the controller sees writes, and starts syncs, in order.
// A finalizer without a load balancer gets the marker a sync that builds nothing. Concurrent callers share a marker.
func (c *serviceController) catchUp(ctx context.Context) error {
	madeBefore := c.markersMade.Load()
	c.marking.Lock()
	defer c.marking.Unlock()
	if c.markerSynced > madeBefore {
		return nil
	}
	number := c.markersMade.Add(1)
	marker, err := c.server.Client.CoreV1().Services(metav1.NamespacePublic).Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "marker-", Finalizers: []string{api.CleanupFinalizer}},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	err = c.process.WaitUntil(ctx, func() error {
		if state, err := c.state(marker); err != nil || state.lines == 0 {
			return errors.Join(fmt.Errorf("it has not synced %s", marker.Name), err)
		}
		return nil
	})
	if err == nil {
		c.markerSynced = number
	}
	return err
}

// settle waits for a marker to pass while nothing happens to the Service. A sync that the controller owed it,
// for an edit or for its own write-back, would have begun before the marker's.
func (c *serviceController) settle(ctx context.Context, svc *corev1.Service) (failure string, err error) {
	first, err := c.state(svc)
	if err != nil {
		return "", err
	}
	err = c.process.WaitUntil(ctx, func() error {
		before, err := c.state(svc)
		if before.failedCleanups-first.failedCleanups >= endlessCleanups {
			failure = "it fails to delete the load balancer again and again"
			return err
		}
		if err != nil || before.running {
			return errors.Join(fmt.Errorf("it is syncing %s", svc.Name), err)
		}
		if err := c.catchUp(ctx); err != nil {
			return err
		}
		after, err := c.state(svc)
		if err != nil || after != before {
			return errors.Join(fmt.Errorf("it keeps syncing %s", svc.Name), err)
		}
		failure, err = c.afterCleanup(ctx, svc, after.failure)
		return err
	})
	return failure, err
}

// afterCleanup goes by the finalizer where the load balancer is to go, as such a sync does not log its start.
func (c *serviceController) afterCleanup(ctx context.Context, svc *corev1.Service, logged string) (failure string, err error) {
	stored, err := c.server.Client.CoreV1().Services(svc.Namespace).Get(ctx, svc.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", nil
	case err != nil:
		return "", err
	case stored.DeletionTimestamp == nil && stored.Spec.Type == corev1.ServiceTypeLoadBalancer:
		return logged, nil
	case !slices.Contains(stored.Finalizers, api.CleanupFinalizer):
		return "", nil
	case cleanupFailed.MatchString(logged):
		return logged, nil
	}
	return "", fmt.Errorf("it has not let %s go", svc.Name)
}

func (c *serviceController) state(svc *corev1.Service) (syncState, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	log, err := os.Open(c.logPath)
	if err != nil {
		return syncState{}, err
	}
	defer log.Close()
	if _, err := log.Seek(c.offset, io.SeekStart); err != nil {
		return syncState{}, err
	}
	unread, err := io.ReadAll(log)
	unread = unread[:bytes.LastIndexByte(unread, '\n')+1]
	c.offset += int64(len(unread))
	for line := range strings.Lines(string(unread)) {
		c.read(line)
	}
	return c.services[svc.Namespace+"/"+svc.Name], err
}

func (c *serviceController) read(line string) {
	if match := syncBegan.FindStringSubmatch(line); match != nil {
		c.note(match[1], syncState{running: true})
	} else if match := syncFinished.FindStringSubmatch(line); match != nil {
		c.note(match[1], syncState{})
	} else if match := syncFailed.FindStringSubmatch(line); match != nil {
		c.note(match[1], syncState{failure: strings.TrimSuffix(match[2], `" logger="UnhandledError"`)})
	}
}

func (c *serviceController) note(service string, state syncState) {
	state.lines, state.failedCleanups = c.services[service].lines+1, c.services[service].failedCleanups
	if cleanupFailed.MatchString(state.failure) {
		state.failedCleanups++
	}
	c.services[service] = state
}
