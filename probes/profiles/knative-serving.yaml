name: Knative Serving
source: {repository: knative/serving, version: main}
rights:
  - "*.serving.knative.dev"
controllers:
  - match: {image: "*knative*"}
    examples:
      - {image: "gcr.io/knative-releases/knative.dev/serving/cmd/autoscaler"}
    enable_metrics: Set metrics-protocol to prometheus in the ConfigMap config-observability, in its namespace, and restart it.
    metrics_port: 9090
    at_rest:  # of a Revision that is scaled to zero
      - {resource: podautoscalers.autoscaling.internal.knative.dev, reason: NoTraffic}
      - {resource: serverlessservices.networking.internal.knative.dev, reason: NoHealthyBackends}
  - match: {image: "*knative.dev/serving/cmd/controller*"}
    examples:
      - {image: "gcr.io/knative-releases/knative.dev/serving/cmd/controller"}
    owns:
      - services.serving.knative.dev
      - configurations.serving.knative.dev
      - revisions.serving.knative.dev
      - routes.serving.knative.dev
    main_queues: ["*.service.*", "*.configuration.*", "*.revision.*", "*.route.*", "*.serverlessservice.*"]
