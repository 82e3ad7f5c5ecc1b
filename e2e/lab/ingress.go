package lab

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/cert"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// Ingress is a real server, and the name and the label "app" of its pod.
type Ingress string

// The servers that StartIngress runs.
const (
	Nginx   Ingress = "nginx"
	Traefik Ingress = "traefik"
)

//go:embed ingress
var ingressFiles embed.FS

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// IngressPort is the port on which each Ingress has those settings, and answers 200.
func IngressPort(proxy, tls bool) int32 {
	port := int32(8000)
	if proxy {
		port++
	}
	if tls {
		port += 2
	}
	return port
}

// StartIngress makes an image of the server's program, and runs it as a pod in Namespace. The caller deletes the pod.
func (c *Cluster) StartIngress(ctx context.Context, ingress Ingress) error {
	program, args, err := ingressCommand(ingress)
	if err != nil {
		return err
	}
	root, image := c.path("image-"+string(ingress)), "lab.invalid/"+string(ingress)+":"+Version
	defer func() { _ = os.RemoveAll(root) }()
	if err := writeIngressFiles(filepath.Join(root, "files")); err != nil {
		return err
	}
	// Traefik needs the loader alone, which ldd names only for a program that has libraries, such as the shell.
	libraries, _ := exec.CommandContext(ctx, "ldd", program, "/bin/sh").Output()
	paths := []string{program}
	for _, match := range libraryPath.FindAllSubmatch(libraries, -1) {
		paths = append(paths, string(match[1]))
	}
	slices.Sort(paths)
	if err := run(ctx, "bash", append([]string{"-euc", packImage, "-", root, image}, slices.Compact(paths)...)...); err != nil {
		return err
	}
	if err := c.ImportImage(ctx, filepath.Join(root, "image.tar")); err != nil {
		return err
	}

	pod := workloadPod(string(ingress))
	pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(65532))}
	container := &pod.Spec.Containers[0]
	container.Image, container.Command, container.Args = image, []string{program}, args
	container.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, FailureThreshold: 60, ProbeHandler: corev1.ProbeHandler{
		HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(IngressPort(false, false))},
	}}
	if _, err := c.Client.CoreV1().Pods(Namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		return err
	}
	_, err = c.waitForPod(ctx, pod.Name)
	return err
}

// packImage writes an archive in Docker's format, which needs no compression: Traefik has 250 MB.
// Its arguments are a folder, the image's name, and the files to add to those in the folder's "files".
const packImage = `
	cd "$1"; image=$2; shift 2
	tar --create --dereference --mode=a+rX --file layer.tar --directory files . "$@"
	digest=$(sha256sum layer.tar | cut -d' ' -f1)
	arch=$(go env GOARCH)
	echo '{"os": "linux", "architecture": "'$arch'", "rootfs": {"type": "layers", "diff_ids": ["sha256:'$digest'"]}}' >config.json
	echo '[{"Config": "config.json", "RepoTags": ["'$image'"], "Layers": ["layer.tar"]}]' >manifest.json
	tar --create --remove-files --file image.tar manifest.json config.json layer.tar`

func ingressCommand(ingress Ingress) (program string, args []string, err error) {
	if ingress == Traefik {
		program, err = apiserver.TraefikProgram()
		return program, []string{"--configFile=/traefik.yaml"}, err
	}
	root, err := apiserver.Root()
	if err != nil {
		return "", nil, err
	}
	// What hack/tools.sh puts on the PATH is a script.
	if program, err = exec.LookPath(filepath.Join(root, ".tools/debian/root/usr/sbin/nginx")); err != nil {
		program, err = exec.LookPath("/usr/sbin/nginx")
	}
	return program, []string{"-e", "stderr", "-c", "/nginx.conf"}, err
}

func writeIngressFiles(dir string) error {
	files, err := fs.Sub(ingressFiles, "ingress")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("ingress.invalid", nil, nil)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "tls.pem"), append(certPEM, keyPEM...), 0o600)
}
