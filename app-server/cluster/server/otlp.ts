// Sets up the OpenTelemetry SDK, which is built as a separate bundle. The standard OTEL_ variables say where it sends
// data, and how often.

import { ROOT_CONTEXT, trace, TraceFlags, type Context, type Meter, type Tracer } from "@opentelemetry/api";
import { OTLPMetricExporter } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor, RandomIdGenerator } from "@opentelemetry/sdk-trace-base";
import { createHash } from "node:crypto";

export interface Otlp {
  tracer: Tracer;
  meter: Meter;
  /**
   * Returns the context of the trace with this key. A trace's ids are derived from its key, so any process can add
   * spans to it.
   */
  within(key: string): Context;
  /** Makes the span that `start` creates the root of the trace with this key. */
  asRootOf<T>(key: string, start: () => T): T;
  close(): Promise<unknown>;
}

export function startOtlp(attributes: Record<string, string>): Otlp {
  const resource = resourceFromAttributes(attributes).merge(detectResources({ detectors: [envDetector] }));
  const random = new RandomIdGenerator();
  let given: ReturnType<typeof idsOf> | undefined;
  const traces = new BasicTracerProvider({
    resource,
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
    idGenerator: {
      generateTraceId: () => given?.traceId ?? random.generateTraceId(),
      generateSpanId: () => given?.spanId ?? random.generateSpanId(),
    },
  });
  const exportIntervalMillis = Number(process.env.OTEL_METRIC_EXPORT_INTERVAL) || undefined;
  const reader = new PeriodicExportingMetricReader({ exporter: new OTLPMetricExporter(), exportIntervalMillis });
  const metrics = new MeterProvider({ resource, readers: [reader] });
  return {
    tracer: traces.getTracer("tiller"),
    meter: metrics.getMeter("tiller"),
    within: (key) => trace.setSpanContext(ROOT_CONTEXT, { ...idsOf(key), traceFlags: TraceFlags.SAMPLED }),
    asRootOf(key, start) {
      given = idsOf(key);
      const started = start();
      given = undefined;
      return started;
    },
    close: () => Promise.allSettled([traces.shutdown(), metrics.shutdown()]),
  };
}

function idsOf(key: string): { traceId: string; spanId: string } {
  const hash = createHash("sha256").update(key).digest("hex");
  return { traceId: hash.slice(0, 32), spanId: hash.slice(32, 48) };
}
