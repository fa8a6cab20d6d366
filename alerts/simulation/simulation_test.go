package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestToolCallsHaveTheStatedMeanAndDeviation(t *testing.T) {
	for _, want := range []float64{3, 6} {
		var drawn totals
		drawn.addTurns(rand.New(rand.NewPCG(1, 1)), 1e6, want)
		mean := drawn.calls / drawn.turns
		deviation := math.Sqrt(drawn.squares/drawn.turns - mean*mean)
		if math.Abs(mean/want-1) > 0.01 || math.Abs(deviation/want-1) > 0.01 {
			t.Errorf("mean %.3f and deviation %.3f, want %v for both", mean, deviation, want)
		}
	}
}

// One run serves all cases: its cost depends far more on its length than on the number of agents.
func TestWhenTheAlertFires(t *testing.T) {
	doubled := newAgent(scenario{rate: 60, history: 26 * hour, lasting: 2 * day, rise: 1}, 0, 1)
	healthy := newAgent(scenario{rate: 60, history: 3 * day}, 1, 1)
	rhythmic := newAgent(scenario{rate: 6000, history: 74 * hour, meanSwing: 0.4}, 2, 1)
	if err := run([]*agent{doubled, healthy, rhythmic}); err != nil {
		t.Fatal(err)
	}
	if len(doubled.alerted) == 0 || len(rhythmic.alerted) == 0 {
		t.Fatal("doubled calls, and the first day of a wide rhythm, must alert")
	}
	if delay := doubled.alerted[0] - doubled.history; delay <= 0 || delay > 10 {
		t.Errorf("doubled calls alerted after %d minutes, want at most 10", delay)
	}
	if end := slices.Max(doubled.alerted) - doubled.history; end < 22*hour || end > 26*hour {
		t.Errorf("a lasting change became normal after %d minutes, want about a day", end)
	}
	if len(healthy.alerted) > 0 {
		t.Errorf("the healthy agent alerted in minutes %v", healthy.alerted)
	}
	if last := slices.Max(rhythmic.alerted); last > 2*day {
		t.Errorf("a daily rhythm still alerted in minute %d, on its third day", last)
	}
}
