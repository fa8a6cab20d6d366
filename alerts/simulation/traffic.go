package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/prometheus/prometheus/model/labels"
	"gonum.org/v1/gonum/stat/distuv"
)

// Times are whole minutes: one scrape and one evaluation each, as in a default Prometheus.
const (
	hour = 60
	day  = 24 * hour
)

// totals are the counters of one replica.
type totals struct{ turns, calls, squares float64 }

// agent is one seed of one scenario.
type agent struct {
	scenario
	name                    string
	random                  *rand.Rand
	trafficPhase, meanPhase float64
	replicas                [2]totals
	// The minutes of its life in which an alert was firing.
	alerted []int
}

func newAgent(s scenario, index int, seed uint64) *agent {
	random := rand.New(rand.NewPCG(seed, uint64(index)))
	return &agent{
		scenario:     s,
		name:         fmt.Sprintf("%d-%d", index, seed),
		random:       random,
		trafficPhase: random.Float64(),
		meanPhase:    random.Float64(),
	}
}

func daily(minute int, phase, swing float64) float64 {
	return 1 + swing*math.Sin(2*math.Pi*(float64(minute)/day+phase))
}

// step plays one minute of the agent's life and scrapes its replicas.
func (a *agent) step(data *store, minute int, timestamp int64) {
	rate := a.rate * daily(minute, a.trafficPhase, 0.5)
	mean := 3 * daily(minute, a.meanPhase, a.meanSwing)
	replicas := 1
	if minute > a.history {
		mean *= 1 + a.rise
	}
	if a.disturbed {
		if minute/hour == surgeHour || minute/hour == surgeHour+1 {
			rate *= 10
		}
		if minute == restartHour*hour {
			a.replicas[0] = totals{}
			return
		}
		if minute >= secondReplicaHour*hour {
			replicas = 2
		}
	}
	for index := range replicas {
		counters := &a.replicas[index]
		counters.addTurns(a.random, rate/float64(replicas), mean)
		for name, value := range map[string]float64{
			"agent_turns_total":                   counters.turns,
			"agent_turns_seen_total":              counters.turns,
			"agent_turn_tool_calls_count":         counters.turns,
			"agent_turn_tool_calls_sum":           counters.calls,
			"agent_turn_tool_calls_squared_total": counters.squares,
		} {
			set := labels.FromStrings("__name__", name, "agent", a.name, "instance", fmt.Sprint(index))
			data.series(set).add(timestamp, value)
		}
	}
}

// addTurns adds a Poisson number of turns whose tool calls are negative binomial, with a standard deviation equal
// to the mean. The turns with exactly k calls are Poisson too, so a busy minute is as cheap to draw as a quiet one.
func (t *totals) addTurns(random *rand.Rand, rate, mean float64) {
	success, shape := 1/mean, mean/(mean-1)
	probability := math.Pow(success, shape)
	for calls := 0.0; calls < 20*mean; calls++ {
		turns := distuv.Poisson{Lambda: rate * probability, Src: random}.Rand()
		t.turns += turns
		t.calls += turns * calls
		t.squares += turns * calls * calls
		probability *= (calls + shape) / (calls + 1) * (1 - success)
	}
}
