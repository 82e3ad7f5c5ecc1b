package apiserver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Replica stands for one pod. A part that the values switch off is nil.
type Replica struct {
	Webhook, Patcher *Container

	release *Release
}

// Container is one running `lbshim webhook` or `lbshim patcher`.
type Container struct {
	*Process
	// Address is where a webhook serves TLS.
	Address        string
	MetricsAddress string
}

// Binary builds lbshim from this checkout, once for each server.
func (s *Server) Binary(ctx context.Context) (string, error) {
	s.building.Lock()
	defer s.building.Unlock()
	binary := s.path("lbshim")
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, "./cmd/lbshim")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	_, err = Run(build, "")
	return binary, err
}

// AddReplica starts one more replica from the Deployment as it is now, and routes to it once it is ready.
func (r *Release) AddReplica(ctx context.Context) (*Replica, error) {
	deployment, err := r.server.Client.AppsV1().Deployments(ReleaseNamespace).Get(ctx, ReleaseName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	replica := &Replica{release: r}
	if err := replica.start(ctx, &deployment.Spec.Template); err != nil {
		replica.Kill()
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replicas = append(r.replicas, replica)
	return replica, nil
}

// Stop takes the replica out of the Service and ends it gracefully.
func (r *Replica) Stop() { r.end((*Process).Stop) }

// Kill takes the replica out of the Service and ends it with SIGKILL.
func (r *Replica) Kill() { r.end((*Process).Kill) }

func (r *Replica) end(how func(*Process)) {
	r.release.mu.Lock()
	r.release.replicas = slices.DeleteFunc(r.release.replicas, func(other *Replica) bool { return other == r })
	r.release.mu.Unlock()
	for _, container := range r.Containers() {
		how(container.Process)
	}
}

// Containers returns the parts that run.
func (r *Replica) Containers() []*Container {
	return slices.DeleteFunc([]*Container{r.Webhook, r.Patcher}, func(c *Container) bool { return c == nil })
}

func (r *Replica) start(ctx context.Context, pod *corev1.PodTemplateSpec) error {
	s := r.release.server
	volumes, err := s.writeVolumes(ctx, pod)
	if err != nil {
		return err
	}
	account, err := s.ServiceAccountConfig(ctx, ReleaseNamespace, pod.Spec.ServiceAccountName)
	if err != nil {
		return err
	}
	kubeconfig, err := s.WriteKubeconfig(account)
	if err != nil {
		return err
	}
	for _, spec := range pod.Spec.Containers {
		spec.Args = append(mountedArgs(spec, volumes), "--kubeconfig="+kubeconfig)
		container, err := s.startContainer(ctx, spec)
		if err != nil {
			return err
		}
		if spec.Name == "webhook" {
			r.Webhook = container
		} else {
			r.Patcher = container
		}
	}
	for _, container := range r.Containers() {
		err := container.WaitUntil(ctx, func() error {
			_, err := container.Get(ctx, "/readyz")
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) startContainer(ctx context.Context, spec corev1.Container) (*Container, error) {
	binary, err := s.Binary(ctx)
	if err != nil {
		return nil, err
	}
	container := &Container{}
	if container.MetricsAddress, err = FreeAddress(); err != nil {
		return nil, err
	}
	// The last of a repeated flag wins.
	args := slices.Concat(spec.Args, []string{"--metrics-listen=" + container.MetricsAddress})
	if spec.Name == "webhook" {
		if container.Address, err = FreeAddress(); err != nil {
			return nil, err
		}
		args = append(args, "--listen="+container.Address)
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), binary, args...)
	cmd.Env = append(environment(spec), "HOME="+s.Dir)
	log, err := s.writeFile(spec.Name+"-*.log", "")
	if err != nil {
		return nil, err
	}
	container.Process, err = StartProcess(cmd, log)
	return container, err
}

// Get reads /metrics, /healthz or /readyz. Any status but 200 is an error.
func (c *Container) Get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.MetricsAddress+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, strings.TrimSpace(string(body)))
	}
	return string(body), err
}

func (s *Server) writeFile(pattern, content string) (string, error) {
	file, err := os.CreateTemp(s.Dir, pattern)
	if err != nil {
		return "", err
	}
	defer file.Close()
	_, err = file.WriteString(content)
	return file.Name(), err
}
