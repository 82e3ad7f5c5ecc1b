package probe

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Results come back as the container's termination message. That takes no right but to get the pod, and works where
// the API server cannot reach the kubelet, as logs do not.
const (
	// maxMessage is what the kubelet keeps.
	maxMessage = 4096
	maxDecoded = 1 << 20
)

// Encode packs results into a termination message. It removes their replies if there is no room for them.
func Encode(results []Result) (string, error) {
	message := pack(results)
	if len(message) > maxMessage {
		for i := range results {
			for _, attempt := range results[i].attempts() {
				attempt.Reply = nil
			}
		}
		message = pack(results)
	}
	if len(message) > maxMessage {
		return "", errors.New("the results do not fit into a termination message; verify one Service at a time")
	}
	return message, nil
}

func pack(results []Result) string {
	// None of this can fail: the level exists, the types encode, and the buffer grows.
	var packed bytes.Buffer
	compressor, _ := flate.NewWriter(&packed, flate.BestCompression)
	_ = json.NewEncoder(compressor).Encode(results)
	_ = compressor.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// Decode unpacks the results for that many targets.
func Decode(message string, targets int) ([]Result, error) {
	var results []Result
	unpacked := flate.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(message)))
	if err := json.NewDecoder(io.LimitReader(unpacked, maxDecoded)).Decode(&results); err != nil {
		return nil, err
	}
	if len(results) != targets {
		return nil, fmt.Errorf("%d results for %d targets", len(results), targets)
	}
	return results, nil
}
