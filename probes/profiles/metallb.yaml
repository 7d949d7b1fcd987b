name: MetalLB
source: {repository: metallb/metallb, version: main}
rights:
  - ipaddresspools.metallb.io
controllers:
  - match: {image: "*metallb/*"}
    examples:
      - {image: "quay.io/metallb/controller:main"}
      - {image: "quay.io/metallb/speaker:main"}
    relays_errors: true
    checks:
      - name: metallb-config
        metric: {name: metallb_k8s_client_config_stale_bool, max: 0}
        hold: 5m
        summary: It refuses its latest configuration, and runs on the one before.
        remedy: Its log names the pool, advertisement or peer that is not valid.
  - match: {image: "*metallb/controller[:@]*"}
    examples:
      - {image: "quay.io/metallb/controller:main"}
    owns: [services]
    relays_errors: false  # it talks to nothing but the API server
