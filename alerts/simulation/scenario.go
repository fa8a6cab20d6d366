package main

import (
	"fmt"
	"slices"
)

// When the disturbances of a healthy week begin.
const (
	surgeHour         = 30
	restartHour       = 54
	secondReplicaHour = 78
)

const workingDay = 10 * hour

type scenario struct {
	title string
	// Turns a minute, on average over the day.
	rate float64
	// How far the mean of tool calls strays from 3 over the day, as a fraction.
	meanSwing float64
	// Whether there is a tenfold surge, a restart and a second replica.
	disturbed bool
	// Healthy minutes, after which tool calls rise by this fraction, for `lasting` minutes.
	history, lasting int
	rise             float64
}

var rates = []float64{2, 60, 6000}

func scenarios(days int) []scenario {
	return []scenario{
		{title: "Doubled, after 2 h of history", history: 2 * hour, lasting: workingDay, rise: 1},
		{title: "Doubled, after 26 h", history: 26 * hour, lasting: workingDay, rise: 1},
		{title: "+30%, after 2 h", history: 2 * hour, lasting: workingDay, rise: 0.3},
		{title: "+30%, after 26 h", history: 26 * hour, lasting: workingDay, rise: 0.3},
		{title: "Healthy, with a surge, a restart and a second replica", history: days * day, disturbed: true},
		{title: "Healthy, the mean swinging by ±10%", history: days * day, meanSwing: 0.1},
	}
}

func (s scenario) minutes() int {
	return s.history + s.lasting
}

// summary describes what the seeds of one scenario, at one rate, set off.
func summary(seeds []*agent) string {
	if seeds[0].rise > 0 {
		return detection(seeds)
	}
	var ever, afterFirstDay int
	for _, a := range seeds {
		if len(a.alerted) > 0 {
			ever++
			if a.alerted[len(a.alerted)-1] > day {
				afterFirstDay++
			}
		}
	}
	if ever == 0 {
		return "none alert"
	}
	return fmt.Sprintf("%d alert, %d after day one", ever, afterFirstDay)
}

func detection(seeds []*agent) string {
	var delays []int
	lasting := 0
	for _, a := range seeds {
		if first, _ := slices.BinarySearch(a.alerted, a.history+1); first < len(a.alerted) {
			delays = append(delays, a.alerted[first]-a.history)
			if a.alerted[len(a.alerted)-1] == a.minutes() {
				lasting++
			}
		}
	}
	slices.Sort(delays)
	ninth := (len(seeds)*9+9)/10 - 1
	if ninth >= len(delays) {
		return fmt.Sprintf("only %d alert; %d at 10 h", len(delays), lasting)
	}
	return fmt.Sprintf("%d / %d min; %d at 10 h", delays[(len(seeds)-1)/2], delays[ninth], lasting)
}
