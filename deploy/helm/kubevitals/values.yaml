image:
  repository: ""  # required: where you pushed the image that the Dockerfile builds
  tag: ""  # in quotes; default: the chart's appVersion
  digest: ""  # sha256:...
  pullPolicy: ""  # default: Kubernetes' own
imagePullSecrets: []

fullnameOverride: ""  # what its objects are named after; default: the release
nameOverride: ""  # the label app.kubernetes.io/name, which cannot change after the install

# By default one pod does everything, and keeps a SQLite database on this volume. `helm uninstall` leaves the volume.
persistence:
  size: 5Gi
  storageClass: ""  # default: the cluster's
  existingClaim: ""
resources: {requests: {cpu: 150m, memory: 448Mi}}

# Stops kubevitals, and runs this command on that volume as a Job: `move-to-postgres` or `restore /data/backup`.
maintenance: ""

# Set this to run `web`, `worker` and `redis` on PostgreSQL instead. A Secret whose keys become environment variables:
# DATABASE_URL, and optionally KUBEVITALS_ADMIN_PASSWORD, REDIS_URL and whatever `config` names with {env: NAME}.
existingSecret: ""

# The session key and Redis' password are tokens that Kubernetes issues to an account with no rights.
# With `true`, they are KUBEVITALS_SECRET_KEY and REDIS_PASSWORD (letters and digits) in existingSecret.
ownSecrets: false

# A Secret with the key `kubeconfig`, for other clusters. List them under config.clusters.
kubeconfigSecret: ""

# The configuration file; see docs/configuration.md.
config:
  clusters:
    - in_cluster: true

serviceAccount:
  create: true
  name: ""  # default: as its other objects
  annotations: {}

# Its rights in the cluster that it is installed in. Other clusters have their own; see deploy/remote-cluster.yaml.
rbac:
  create: true  # with `false` the roles are yours to make, and so is the account that metricsToken uses
  namespaces: []  # confines it to these; empty means the whole cluster
  logs: true
  proxy: true
  portForward: true
  metricsToken: true
  accessReviews: true
  viewerRoles: true  # whatever operators publish for a cluster's viewers, without Kubernetes' own view role
  profileGroups: true  # the objects of well-known operators; `kubevitals rights` covers any other
  apiMetrics: true  # the API server's own metrics, which count its calls to webhooks
  customResources: {}  # plurals by API group, as `kubevitals rights -o helm` prints them
  customResourceGroups: []  # further API groups whose objects it may list and watch, such as example.com

# On PostgreSQL only.
web:
  replicas: 2
  resources: {requests: {cpu: 50m, memory: 192Mi}}
worker:
  replicas: 2
  capacity: 100
  resources: {requests: {cpu: 100m, memory: 256Mi}}
redis:
  enabled: true  # turn it off to use the REDIS_URL in existingSecret
  image: redis:8
  resources: {requests: {cpu: 10m, memory: 32Mi}}

service:
  type: ClusterIP
  annotations: {}
# Unless you give config.web.url, an ingress or an HTTPRoute sets it, and config.web.behind_proxy.
ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  tls: false  # true if it serves HTTPS without a tlsSecret, as a cloud load balancer does
  annotations: {}
httpRoute:
  enabled: false
  host: ""
  parentRefs: []  # such as [{name: public, namespace: gateways, sectionName: https}]
  tls: true  # whether that listener serves HTTPS
  annotations: {}

# Nothing reaches a worker, and only kubevitals reaches Redis.
networkPolicy:
  enabled: false
  from: []  # the peers that may reach port 8000, such as your proxy, Prometheus and sidecars; empty means all
  egress: []  # rules for DNS, API servers, PostgreSQL and receivers; empty leaves egress open

serviceMonitor:
  enabled: false
  tokenSecret: ""  # a Secret whose key `token` is from `kubevitals token create`; default: a generated one
  labels: {}
prometheusRule:
  enabled: false
  burnRates: true  # warnings for each controller's availability and lag
  labels: {}
grafanaDashboard:
  enabled: false
  namespace: ""  # where Grafana's sidecar looks; default: the release's
  labels: {}  # by which it finds the ConfigMap; default: {grafana_dashboard: "1"}

# For every pod but Redis.
extraEnv: []
extraEnvFrom: []  # such as [{secretRef: {name: receivers}}], for what `config` names with {env: NAME}
extraInitContainers: []
extraContainers: []  # left out of the maintenance Job, which they would keep from ending
extraVolumes: []
extraVolumeMounts: []

# For every pod.
podSecurityContext: {}  # replaces the default: Pod Security `restricted`, as user 10001 except on OpenShift
podLabels: {}
podAnnotations: {}
affinity: {}
priorityClassName: ""
tolerations: []
nodeSelector: {}
