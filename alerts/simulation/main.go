// Measures AgentToolCallsPerTurnRegression: seeded traffic, the shipped rule files, and Prometheus's own PromQL
// engine and rule evaluator on a simulated clock. Prints the table in docs/alerts.md.
package main

import (
	"flag"
	"fmt"
	"log"
	"regexp"
	"runtime/debug"
	"slices"
	"time"
)

func main() {
	seeds := flag.Int("seeds", 10, "seeds for each scenario and rate")
	firstSeed := flag.Int("first-seed", 1, "the first of them")
	days := flag.Int("days", 7, "length of the healthy scenarios")
	only := flag.String("only", "", "a regular expression for the scenarios to run")
	flag.Parse()
	// Nearly all memory is short-lived query results.
	debug.SetGCPercent(400)

	var agents []*agent
	wanted, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	for index, row := range scenarios(*days) {
		if !wanted.MatchString(row.title) {
			continue
		}
		for column, rate := range rates {
			row.rate = rate
			for seed := range *seeds {
				agents = append(agents, newAgent(row, index*len(rates)+column, uint64(*firstSeed+seed)))
			}
		}
	}
	if err := run(agents); err != nil {
		log.Fatal(err)
	}

	fmt.Print("| Tool calls per turn | 2 turns a minute | 60 | 6,000 |\n|---|---|---|---|\n")
	for row := range slices.Chunk(agents, len(rates)**seeds) {
		fmt.Printf("| %s |", row[0].title)
		for cell := range slices.Chunk(row, *seeds) {
			fmt.Printf(" %s |", summary(cell))
		}
		fmt.Println()
	}
}

// run plays all agents into one Prometheus. Short lives start late, so that all end together and no rule is
// evaluated for an agent that has finished.
func run(agents []*agent) error {
	data := newStore()
	groups, err := loadRules(data, "../baselines.rules.yml", "../regressions.rules.yml")
	if err != nil {
		return err
	}
	end := 0
	for _, a := range agents {
		end = max(end, a.minutes())
	}
	for minute := 0; minute <= end; minute++ {
		now := time.Unix(int64(minute)*60, 0)
		age := func(a *agent) int { return minute - end + a.minutes() }
		for _, a := range agents {
			if age(a) >= 0 {
				a.step(data, age(a), now.UnixMilli())
			}
		}
		firing, err := evaluate(groups, now)
		if err != nil {
			return err
		}
		for _, a := range agents {
			if firing[a.name] {
				a.alerted = append(a.alerted, age(a))
			}
		}
	}
	return nil
}
