// What all dashboards share: variables, deploy marks and links.

import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";

import { DATASOURCE, link, type Panel, TURN_LIST } from "./panels.js";
import { PER_AGENT, REPLICAS, turns } from "./promql.js";

const TAG = "agent-latency";

export interface Board {
  /** Names the file and the uid. */
  name: string;
  title: string;
  description: string;
  /** Whether it filters by service, agent and environment. */
  aboutAgents: boolean;
  rows: Record<string, Panel[]>;
}

function variable(name: string, query: string, allValue: string): dashboard.QueryVariableBuilder {
  return new dashboard.QueryVariableBuilder(name)
    .label(name.charAt(0).toUpperCase() + name.slice(1))
    .datasource(DATASOURCE)
    .query(query)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.AlphabeticalAsc)
    .multi(true)
    .includeAll(true)
    .allValue(allValue)
    .current({ text: "All", value: "$__all" });
}

/** A version is new if no replica served it in the past day, so a restart of the exporter leaves no mark. */
function deploys(): dashboard.AnnotationQueryBuilder {
  const versions = turns.where('version!=""').selector();
  const group = `group by (${PER_AGENT}, version)`;
  return new dashboard.AnnotationQueryBuilder()
    .name("Deploys")
    .datasource(DATASOURCE)
    .enable(true)
    .iconColor("purple")
    .expr(`${group} (${versions}) unless ${group} (present_over_time(${versions}[1d] offset $__interval))`)
    .step("1m")
    .titleFormat("{{service_name}}/{{agent}} {{version}}");
}

export function build({ name, title, description, aboutAgents, rows }: Board): dashboard.Dashboard {
  const exporterUrl = "http://localhost:4319";
  const board = new dashboard.DashboardBuilder(`Agent latency / ${title}`)
    .uid(`${TAG}-${name}`)
    .description(description)
    .tags([TAG])
    .readonly()
    .refresh("1m")
    .time({ from: "now-1h", to: "now" })
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .link(
      new dashboard.DashboardLinkBuilder("Dashboards")
        .type(dashboard.DashboardLinkType.Dashboards)
        .tags([TAG])
        .includeVars(true)
        .keepTime(true),
    )
    .link(link("Turns", TURN_LIST))
    .withVariable(new dashboard.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"))
    .withVariable(variable("job", "label_values(agent_exporter_build_info, job)", ".+"))
    .withVariable(variable("instance", 'label_values(agent_exporter_build_info{job=~"$job"}, instance)', ".+"));
  if (aboutAgents) {
    const values = (matchers: string, label: string) => `label_values(agent_steps_total{${matchers}}, ${label})`;
    // ".*" also matches the series that lack the label.
    board
      .withVariable(variable("service", values(REPLICAS, "service_name"), ".*"))
      .withVariable(variable("agent", values(`${REPLICAS}, service_name=~"$service"`, "agent"), ".*"))
      .withVariable(variable("environment", values(REPLICAS, "environment"), ".*"))
      .annotation(deploys());
  }
  board.withVariable(
    new dashboard.TextBoxVariableBuilder("exporter")
      .label("Exporter URL")
      .description("Where your browser reaches the exporter's web address, without a final slash.")
      .defaultValue(exporterUrl)
      .current({ text: exporterUrl, value: exporterUrl }),
  );
  let id = 0;
  for (const [heading, panels] of Object.entries(rows)) {
    board.withRow(new dashboard.RowBuilder(heading).id(++id));
    for (const panel of panels) board.withPanel(panel.id(++id));
  }
  return board.build();
}
