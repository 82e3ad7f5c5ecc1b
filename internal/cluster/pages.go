package cluster

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The API server limits a page only by its number of objects, and one object can take 1.5 MiB.
const (
	maxPageItems = 500
	maxPageBytes = 2 << 20
)

var errPageTooLarge = errors.New("the list page is too large")

// pageBytesKey marks a request for a page. Its value is an *int64, which receives the page's size.
type pageBytesKey struct{}

type listFunc[List any] = func(context.Context, metav1.ListOptions) (List, error)

// boundedPages asks again for fewer objects when a page is too large, and for more once the pages are small.
func boundedPages[List any](list listFunc[List]) listFunc[List] {
	items := int64(maxPageItems)
	return func(ctx context.Context, options metav1.ListOptions) (List, error) {
		for {
			var size int64
			options.Limit = items
			bounded := ctx
			// One object has to be read, whatever its size.
			if items > 1 {
				bounded = context.WithValue(ctx, pageBytesKey{}, &size)
			}
			page, err := list(bounded, options)
			if errors.Is(err, errPageTooLarge) {
				items = max(1, items/8)
				continue
			}
			if size < maxPageBytes/2 {
				items = min(2*items, maxPageItems)
			}
			return page, err
		}
	}
}

// pageLimiter stops reading a page at maxPageBytes.
type pageLimiter struct{ next http.RoundTripper }

func (p pageLimiter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := p.next.RoundTrip(request)
	size, isPage := request.Context().Value(pageBytesKey{}).(*int64)
	if err != nil || !isPage {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes+1))
	if err != nil {
		return nil, err
	}
	if *size = int64(len(body)); *size > maxPageBytes {
		return nil, errPageTooLarge
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
