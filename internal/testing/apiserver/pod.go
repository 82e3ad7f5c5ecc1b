package apiserver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// writeVolumes stands in for the kubelet. It returns a folder that holds one for each of the pod's volumes.
func (s *Server) writeVolumes(ctx context.Context, pod *corev1.PodTemplateSpec) (string, error) {
	dir, err := os.MkdirTemp(s.Dir, "volumes-")
	if err != nil {
		return "", err
	}
	for _, volume := range pod.Spec.Volumes {
		files, err := s.VolumeFiles(ctx, pod, volume)
		if err != nil {
			return "", err
		}
		if err := os.Mkdir(filepath.Join(dir, volume.Name), 0o700); err != nil {
			return "", err
		}
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(dir, volume.Name, name), []byte(content), 0o600); err != nil {
				return "", err
			}
		}
	}
	return dir, nil
}

// VolumeFiles returns what a pod of the release would find in a volume if it started now.
func (s *Server) VolumeFiles(ctx context.Context, pod *corev1.PodTemplateSpec, volume corev1.Volume) (map[string]string, error) {
	switch {
	case volume.ConfigMap != nil:
		configMap, err := s.Client.CoreV1().ConfigMaps(ReleaseNamespace).Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return configMap.Data, nil
	case volume.DownwardAPI != nil:
		files := map[string]string{}
		for _, item := range volume.DownwardAPI.Items {
			key := strings.TrimSuffix(strings.TrimPrefix(item.FieldRef.FieldPath, "metadata.annotations['"), "']")
			files[item.Path] = pod.Annotations[key]
		}
		return files, nil
	}
	return nil, fmt.Errorf("volume %s is of a kind that only the lab can mount", volume.Name)
}

// mountedArgs are the container's arguments, with each path in a mount moved to writeVolumes' folder.
func mountedArgs(container corev1.Container, volumes string) []string {
	var moves []string
	for _, mount := range container.VolumeMounts {
		moves = append(moves, "="+mount.MountPath+"/", "="+filepath.Join(volumes, mount.Name)+"/")
	}
	args := make([]string, len(container.Args))
	for i, arg := range container.Args {
		args[i] = strings.NewReplacer(moves...).Replace(arg)
	}
	return args
}

// environment has the container's plain variables, and those that give its memory limit.
func environment(container corev1.Container) (variables []string) {
	for _, variable := range container.Env {
		switch from, limit := variable.ValueFrom, container.Resources.Limits.Memory(); {
		case from == nil:
			variables = append(variables, variable.Name+"="+variable.Value)
		case from.ResourceFieldRef != nil && from.ResourceFieldRef.Resource == "limits.memory" && !limit.IsZero():
			variables = append(variables, variable.Name+"="+strconv.FormatInt(limit.Value(), 10))
		}
	}
	return variables
}
