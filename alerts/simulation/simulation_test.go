package main

import (
	"math"
	"math/rand/v2"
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

// A short run, which keeps the simulation in step with the rules.
func TestDoubledCallsAlertWithinTenMinutesAndHealthyOnesDoNot(t *testing.T) {
	doubled := newAgent(scenario{rate: 60, history: 2 * hour, rise: 1}, 0, 1)
	healthy := newAgent(scenario{rate: 60, history: 12 * hour}, 1, 1)
	if err := run([]*agent{doubled, healthy}); err != nil {
		t.Fatal(err)
	}
	if len(doubled.alerted) == 0 || doubled.alerted[0] <= doubled.history || doubled.alerted[0] > doubled.history+10 {
		t.Errorf("calls doubled after minute %d, and the alert fired in %v", doubled.history, doubled.alerted)
	}
	if len(healthy.alerted) > 0 {
		t.Errorf("the healthy agent alerted in minutes %v", healthy.alerted)
	}
}
