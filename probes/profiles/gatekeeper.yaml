name: Gatekeeper
source: {repository: open-policy-agent/gatekeeper, version: v3.24.0-beta.0}
rights:
  - "*.templates.gatekeeper.sh"
controllers:
  - match: {name: "*controller-manager", image: "*openpolicyagent/gatekeeper*"}
    examples:
      - {name: gatekeeper-controller-manager, image: "openpolicyagent/gatekeeper:v3.24.0-beta.0"}
    owns: [constrainttemplates.templates.gatekeeper.sh]
