// Queries that add up across replicas and read histograms in either form.

export const REPLICAS = 'job=~"$job", instance=~"$instance"';
export const AGENTS = 'service_name=~"$service", agent=~"$agent", environment=~"$environment"';
export const PER_AGENT = "service_name, agent";

/** Some series of one metric, and whether to read them as a rate or as a total over the dashboard's range. */
export class Metric {
  constructor(
    private readonly name: string,
    private readonly matchers: readonly string[],
    private readonly wholeRange = false,
  ) {}

  where(matcher: string): Metric {
    return new Metric(this.name, [...this.matchers, matcher], this.wholeRange);
  }

  overRange(): Metric {
    return new Metric(this.name, this.matchers, true);
  }

  selector(suffix = ""): string {
    return `${this.name}${suffix}{${this.matchers.join(", ")}}`;
  }

  /** A counter's growth. */
  sum(by = ""): string {
    return sum(by, this.change());
  }

  /** The part of a counter's growth that `matcher` selects. Zero, not absent, where the rest has grown. */
  share(matcher: string, by = ""): string {
    return ratio(`(${this.where(matcher).sum(by)} or 0 * ${this.sum(by)})`, this.sum(by));
  }

  /** A histogram's `sum` or `count`. Where both forms are stored, `or` keeps the native one alone. */
  total(part: "sum" | "count", by = ""): string {
    return sum(by, `histogram_${part}(${this.change()}) or ${this.change(`_${part}`)}`);
  }

  mean(by = ""): string {
    return ratio(this.total("sum", by), this.total("count", by));
  }

  /** `>= 0` drops the NaN of a histogram that nothing has entered. */
  quantile(quantile: number, by = ""): string {
    const classic = sum(by ? `le, ${by}` : "le", this.change("_bucket"));
    return `(histogram_quantile(${quantile}, ${this.sum(by)}) or histogram_quantile(${quantile}, ${classic})) >= 0`;
  }

  private change(suffix = ""): string {
    const selector = this.selector(suffix);
    return this.wholeRange ? `increase(${selector}[$__range])` : `rate(${selector}[$__rate_interval])`;
  }
}

export const agentMetric = (name: string): Metric => new Metric(name, [REPLICAS, AGENTS]);
export const exporterMetric = (name: string): Metric => new Metric(name, [REPLICAS]);

export const turns = agentMetric("agent_turns_total");
export const completeTurns = turns.where('status!="incomplete"');
export const steps = agentMetric("agent_steps_total");
export const criticalPath = agentMetric("agent_critical_path_seconds_total");

export function sum(by: string, expr: string): string {
  return by ? `sum by (${by}) (${expr})` : `sum(${expr})`;
}

/** Absent where there is nothing to divide by: unknown is not zero. */
export function ratio(part: string, whole: string): string {
  return `${part} / (${whole} > 0)`;
}

/** Divides series of any labels by one number. */
export function each(parts: string, whole: string): string {
  return `(${parts}) / on () group_left () (${whole} > 0)`;
}

/** Divides a total over the dashboard's range by its complete turns. */
export function perTurn(total: string): string {
  return each(total, completeTurns.overRange().sum());
}
