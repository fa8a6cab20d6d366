import type { Board } from "./board.js";
import { graph, UNIT } from "./panels.js";
import { exporterMetric, sum } from "./promql.js";

const own = (name: string) => exporterMetric(`agent_exporter_${name}`);
const perReplica = (name: string) => sum("instance", own(name).selector());
const width = 8;

export const exporter: Board = {
  name: "exporter",
  title: "Exporter health",
  description: "Whether the exporter takes in, keeps and passes on everything that it is sent.",
  aboutAgents: false,
  rows: {
    Intake: [
      graph({
        title: "Spans received",
        advice: "If replicas differ widely or one is at zero, check the Collector's routing.",
        unit: UNIT.perSecond,
        width,
        stacked: true,
        lines: { "{{instance}}": own("spans_received_total").sum("instance") },
      }),
      graph({
        title: "Spans by outcome",
        advice:
          "Many late spans: raise traces.settle. Many duplicates: senders time out and resend. Only no_agent_work: the spans follow no convention that the exporter knows.",
        unit: UNIT.perSecond,
        width,
        stacked: true,
        lines: { "{{outcome}}": own("spans_total").sum("outcome") },
      }),
      graph({
        title: "Requests by result",
        advice:
          "Overloaded: raise memory.budget or add a replica. Too large: lower the sender's batch size. Unauthorized or invalid: fix the sender's token or protocol.",
        unit: UNIT.perSecond,
        width,
        stacked: true,
        lines: { "{{result}}": own("requests_total").sum("result") },
      }),
    ],
    Traces: [
      graph({
        title: "Open traces",
        advice: "Traces that wait for more spans. If they climb for a quarter of an hour, root spans are not arriving.",
        unit: UNIT.count,
        width,
        lines: { "{{instance}}": perReplica("open_traces") },
      }),
      graph({
        title: "Oldest open trace",
        advice:
          "About as long as your longest turn. If it sits at the idle limit, some traces never get their root: check sampling and routing.",
        unit: UNIT.seconds,
        width,
        lines: { "{{instance}}": perReplica("oldest_open_trace_age_seconds") },
      }),
      graph({
        title: "Traces closed by reason",
        advice:
          "Settled and no_agent_work are normal. Idle or no_parent: a parent span never came. Evicted or too_large: raise memory.budget. Panic: see the log.",
        unit: UNIT.perSecond,
        width,
        stacked: true,
        lines: { "{{reason}}": own("traces_closed_total").sum("reason") },
      }),
    ],
    Resources: [
      graph({
        title: "Memory against the budget",
        advice:
          "Near the budget, traces are closed early and requests are refused. Raise memory.budget or add a replica.",
        unit: UNIT.bytes,
        width,
        lines: {
          "{{instance}} counted": perReplica("memory_bytes"),
          "{{instance}} budget": perReplica("memory_budget_bytes"),
          "{{instance}} resident": sum("instance", exporterMetric("process_resident_memory_bytes").selector()),
        },
      }),
      graph({
        title: "Memory by use",
        advice:
          "If series lead, look for names with ids in them. If traces do, look for missing roots. If queues do, the disk or the forwarding target is slow.",
        unit: UNIT.bytes,
        width,
        stacked: true,
        lines: { "{{use}}": sum("use", own("memory_bytes").selector()) },
      }),
      graph({
        title: "CPU",
        advice: "100% is one core. Near the container's limit, raise it or add a replica.",
        unit: UNIT.share,
        width,
        lines: { "{{instance}}": exporterMetric("process_cpu_seconds_total").sum("instance") },
      }),
    ],
    Outputs: [
      graph({
        title: "Series",
        advice:
          "Steady growth means a name with an id in it. Overflow means that new names are counted as 'other': fix the name, or raise the caps under [metrics].",
        unit: UNIT.count,
        width: 6,
        lines: {
          "{{instance}}": perReplica("series"),
          "{{instance}} overflow per minute": `60 * ${own("series_overflow_total").sum("instance")}`,
        },
      }),
      graph({
        title: "Turns written to history",
        advice:
          "Failed: check the disk under storage.path. Skipped: turns come faster than they are stored. Metrics count them either way.",
        unit: UNIT.perSecond,
        width: 6,
        stacked: true,
        lines: { "{{outcome}}": own("history_turns_total").sum("outcome") },
      }),
      graph({
        title: "History on disk",
        advice: "If it nears the size of the volume, lower the history's limit or enlarge the volume.",
        unit: UNIT.bytes,
        width: 6,
        lines: { "{{instance}}": perReplica("history_bytes") },
      }),
      graph({
        title: "Forwarded spans",
        advice:
          "Only where forward.endpoint is set. Rejected or failed spans are missing from the tracing backend: check its logs and the exporter's.",
        unit: UNIT.perSecond,
        width: 6,
        stacked: true,
        lines: { "{{outcome}}": own("forwarded_spans_total").sum("outcome") },
      }),
    ],
  },
};
