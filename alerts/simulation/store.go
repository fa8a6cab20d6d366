package main

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"
)

// No rule looks further back.
const retention = 50 * time.Hour

type sample struct {
	t int64
	v float64
}

type series struct {
	labels  labels.Labels
	samples []sample
}

func (s *series) add(t int64, v float64) {
	s.samples = append(s.samples, sample{t, v})
	for s.samples[0].t < t-retention.Milliseconds() {
		s.samples = s.samples[1:]
	}
}

// selection remembers which of the first `checked` series a selector matches.
type selection struct {
	checked int
	matches []*series
}

// store keeps float samples in plain slices. The rules read the same day of samples thousands of times, and
// Prometheus's own storage would decompress it for each of them.
type store struct {
	all        []*series
	byLabels   map[string]*series
	selections map[string]*selection
}

func newStore() *store {
	return &store{byLabels: map[string]*series{}, selections: map[string]*selection{}}
}

func (s *store) series(set labels.Labels) *series {
	key := set.Bytes(make([]byte, 0, 256))
	found := s.byLabels[string(key)]
	if found == nil {
		found = &series{labels: set}
		s.byLabels[string(key)] = found
		s.all = append(s.all, found)
	}
	return found
}

func (s *store) matching(matchers []*labels.Matcher) []*series {
	key := fmt.Sprint(matchers)
	known := s.selections[key]
	if known == nil {
		known = &selection{}
		s.selections[key] = known
	}
	for _, candidate := range s.all[known.checked:] {
		rejects := func(m *labels.Matcher) bool { return !m.Matches(candidate.labels.Get(m.Name)) }
		if !slices.ContainsFunc(matchers, rejects) {
			known.matches = append(known.matches, candidate)
		}
	}
	known.checked = len(s.all)
	return known.matches
}

func (s *store) Querier(_, _ int64) (storage.Querier, error) {
	return &storage.MockQuerier{
		SelectMockFunction: func(_ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
			return &seriesSet{rest: s.matching(matchers), from: hints.Start}
		},
	}, nil
}

func (s *store) AppenderV2(context.Context) storage.AppenderV2 { return s }
func (s *store) Commit() error                                 { return nil }
func (s *store) Rollback() error                               { return nil }

func (s *store) Append(_ storage.SeriesRef, set labels.Labels, _, t int64, v float64,
	_ *histogram.Histogram, _ *histogram.FloatHistogram, _ storage.AppendV2Options,
) (storage.SeriesRef, error) {
	s.series(set).add(t, v)
	return 0, nil
}

type seriesSet struct {
	rest    []*series
	from    int64
	current *cursor
}

func (s *seriesSet) At() storage.Series                { return s.current }
func (s *seriesSet) Err() error                        { return nil }
func (s *seriesSet) Warnings() annotations.Annotations { return nil }

func (s *seriesSet) Next() bool {
	for len(s.rest) > 0 {
		next := s.rest[0]
		s.rest = s.rest[1:]
		first := sort.Search(len(next.samples), func(i int) bool { return next.samples[i].t >= s.from })
		if first < len(next.samples) {
			s.current = &cursor{labels: next.labels, samples: next.samples[first:]}
			return true
		}
	}
	return false
}

type cursor struct {
	labels  labels.Labels
	samples []sample
}

func (c *cursor) Labels() labels.Labels { return c.labels }

func (c *cursor) Iterator(chunkenc.Iterator) chunkenc.Iterator {
	return &iterator{samples: c.samples, at: -1}
}

// iterator yields floats only, so the histogram methods of the embedded interface are never called.
type iterator struct {
	chunkenc.Iterator
	samples []sample
	at      int
}

func (i *iterator) At() (int64, float64) { return i.samples[i.at].t, i.samples[i.at].v }
func (i *iterator) AtT() int64           { return i.samples[i.at].t }
func (i *iterator) AtST() int64          { return 0 }
func (i *iterator) Err() error           { return nil }

func (i *iterator) Next() chunkenc.ValueType {
	i.at++
	return i.kind()
}

func (i *iterator) Seek(t int64) chunkenc.ValueType {
	i.at = max(i.at, 0)
	for i.at < len(i.samples) && i.samples[i.at].t < t {
		i.at++
	}
	return i.kind()
}

func (i *iterator) kind() chunkenc.ValueType {
	if i.at < len(i.samples) {
		return chunkenc.ValFloat
	}
	return chunkenc.ValNone
}
