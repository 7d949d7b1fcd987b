# Lets a kubevitals that runs elsewhere read this cluster. It may read no Secret, and stores nothing here.
# Delete any rule marked optional; docs/deploy.md says what each exposes, and what is lost without it.
apiVersion: v1
kind: Namespace
metadata: {name: kubevitals}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: kubevitals, namespace: kubevitals}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubevitals}
rules:
  - {apiGroups: [""], resources: [namespaces, pods, services], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, controllerrevisions], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], verbs: [list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings], verbs: [list, watch]}
  # optional: accessReviews
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # optional: logs
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # optional: proxy
  - {apiGroups: [""], resources: [pods/proxy, services/proxy], verbs: [get]}
  # optional: portForward
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
  # optional: apiMetrics
  - {nonResourceURLs: [/metrics], verbs: [get]}
  # optional: profileGroups (the rest of this role)
  # Written by `make roles`, from probes/roles/catalogue.yaml and probes/profiles/.
  - {apiGroups: [acid.zalan.do], resources: [postgresqls, postgresteams], verbs: [list, watch]}
  - {apiGroups: [acme.cert-manager.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [actions.github.com], resources: [autoscalinglisteners, autoscalingrunnersets, ephemeralrunnersets], verbs: [list, watch]}
  - {apiGroups: [actions.summerwind.dev], resources: [horizontalrunnerautoscalers, runnerdeployments, runnerreplicasets, runnersets], verbs: [list, watch]}
  - {apiGroups: [addons.cluster.x-k8s.io], resources: [clusterresourcesetbindings, clusterresourcesets], verbs: [list, watch]}
  - {apiGroups: [agent.k8s.elastic.co], resources: [agents], verbs: [list, watch]}
  - {apiGroups: [apiextensions.crossplane.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [apisix.apache.org], resources: [apisixclusterconfigs, apisixglobalrules, apisixroutes, apisixtlses, apisixupstreams, backendtrafficpolicies, httproutepolicies], verbs: [list, watch]}
  - {apiGroups: [apm.k8s.elastic.co], resources: [apmservers], verbs: [list, watch]}
  - {apiGroups: [app.redislabs.com], resources: [redisenterpriseactiveactivedatabases, redisenterpriseclusters, redisenterprisedatabases, redisenterpriseremoteclusters], verbs: [list, watch]}
  - {apiGroups: [app.terraform.io], resources: [agentpools, modules], verbs: [list, watch]}
  - {apiGroups: [appprotect.f5.com], resources: [aplogconfs, appolicies, apusersigs], verbs: [list, watch]}
  - {apiGroups: [appprotectdos.f5.com], resources: [apdoslogconfs, apdospolicies, dosprotectedresources], verbs: [list, watch]}
  - {apiGroups: [apps.emqx.io], resources: [emqxbrokers, emqxenterprises, emqxes, emqxplugins, rebalances], verbs: [list, watch]}
  - {apiGroups: [argoproj.io], resources: [analysisruns, analysistemplates, applications, applicationsets, appprojects, argocdexports, argocds, clusteranalysistemplates, clusterworkflowtemplates, cronworkflows, experiments, rollouts, workflowartifactgctasks, workfloweventbindings, workflows, workflowtaskresults, workflowtasksets, workflowtemplates], verbs: [list, watch]}
  - {apiGroups: [autoops.k8s.elastic.co], resources: [autoopsagentpolicies], verbs: [list, watch]}
  - {apiGroups: [autoscaling.internal.knative.dev], resources: [metrics, podautoscalers], verbs: [list, watch]}
  - {apiGroups: [autoscaling.k8s.elastic.co], resources: [elasticsearchautoscalers], verbs: [list, watch]}
  - {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalercheckpoints, verticalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [autoscaling.karmada.io], resources: [cronfederatedhpas, federatedhpas], verbs: [list, watch]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers], verbs: [list, watch]}
  - {apiGroups: [awx.ansible.com], resources: [awxbackups, awxrestores, awxs], verbs: [list, watch]}
  - {apiGroups: [barmancloud.cnpg.io], resources: [objectstores], verbs: [list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [beat.k8s.elastic.co], resources: [beats], verbs: [list, watch]}
  - {apiGroups: [bitnami.com], resources: [sealedsecrets], verbs: [list, watch]}
  - {apiGroups: [bootstrap.cluster.x-k8s.io], resources: [kubeadmconfigtemplates], verbs: [list, watch]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [list, watch]}
  - {apiGroups: [caching.internal.knative.dev], resources: [images], verbs: [list, watch]}
  - {apiGroups: [capsule.clastix.io], resources: [capsuleconfigurations, globaltenantresources, tenantresources, tenants], verbs: [list, watch]}
  - {apiGroups: [cassandra.datastax.com], resources: [cassandradatacenters], verbs: [list, watch]}
  - {apiGroups: [ceph.rook.io], resources: [cephblockpoolradosnamespaces, cephblockpools, cephbucketnotifications, cephbuckettopics, cephclients, cephclusters, cephcosidrivers, cephfilesystemmirrors, cephfilesystems, cephfilesystemsubvolumegroups, cephnfses, cephnvmeofgateways, cephobjectrealms, cephobjectstoreaccounts, cephobjectstores, cephobjectstoreusers, cephobjectzonegroups, cephobjectzones, cephrbdmirrors], verbs: [list, watch]}
  - {apiGroups: [cert-manager.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [chaos-mesh.org], resources: [awschaos, azurechaos, blockchaos, dnschaos, gcpchaos, httpchaos, iochaos, jvmchaos, kernelchaos, networkchaos, physicalmachines, podchaos, podhttpchaos, podiochaos, podnetworkchaos, remoteclusters, schedules, statuschecks, stresschaos, timechaos, workflownodes, workflows], verbs: [list, watch]}
  - {apiGroups: [cilium.io], resources: [ciliumbgpadvertisements, ciliumbgpclusterconfigs, ciliumbgpnodeconfigoverrides, ciliumbgpnodeconfigs, ciliumbgppeerconfigs, ciliumbgppeeringpolicies, ciliumcidrgroups, ciliumclusterwideenvoyconfigs, ciliumclusterwidenetworkpolicies, ciliumdatapathplugins, ciliumegressgatewaypolicies, ciliumendpoints, ciliumendpointslices, ciliumenvoyconfigs, ciliumexternalworkloads, ciliumgatewayclassconfigs, ciliumidentities, ciliuml2announcementpolicies, ciliumloadbalancerippools, ciliumlocalredirectpolicies, ciliumnetworkpolicies, ciliumnodeconfigs, ciliumnodes, ciliumpodippools], verbs: [list, watch]}
  - {apiGroups: [clickhouse-keeper.altinity.com], resources: [clickhousekeeperinstallations], verbs: [list, watch]}
  - {apiGroups: [clickhouse.altinity.com], resources: [clickhouseinstallations, clickhouseinstallationtemplates], verbs: [list, watch]}
  - {apiGroups: [cluster.x-k8s.io], resources: [clusterclasses, clusters, machinedeployments, machinedrainrules, machinehealthchecks, machinepools, machines, machinesets], verbs: [list, watch]}
  - {apiGroups: [config.gatekeeper.sh], resources: [configs], verbs: [list, watch]}
  - {apiGroups: [config.karmada.io], resources: [resourceinterpretercustomizations, resourceinterpreterwebhookconfigurations], verbs: [list, watch]}
  - {apiGroups: [connection.gatekeeper.sh], resources: [connections], verbs: [list, watch]}
  - {apiGroups: [control.k8ssandra.io], resources: [cassandratasks], verbs: [list, watch]}
  - {apiGroups: [controlplane.cluster.x-k8s.io], resources: [kubeadmcontrolplanes, kubeadmcontrolplanetemplates], verbs: [list, watch]}
  - {apiGroups: [core.strimzi.io], resources: [strimzipodsets], verbs: [list, watch]}
  - {apiGroups: [crd.projectcalico.org], resources: [bgpconfigurations, bgpfilters, bgppeers, blockaffinities, caliconodestatuses, clusterinformations, felixconfigurations, globalnetworkpolicies, globalnetworksets, hostendpoints, ipamblocks, ipamconfigs, ipamhandles, ippools, ipreservations, kubecontrollersconfigurations, networkpolicies, networksets, stagedglobalnetworkpolicies, stagedkubernetesnetworkpolicies, stagednetworkpolicies, tiers], verbs: [list, watch]}
  - {apiGroups: [csi.ceph.io], resources: [cephconnections, clientprofilemappings, clientprofiles, drivers, operatorconfigs], verbs: [list, watch]}
  - {apiGroups: [databases.spotahome.com], resources: [redisfailovers], verbs: [list, watch]}
  - {apiGroups: [datadoghq.com], resources: [datadogmetrics, datadogmonitors, datadogslos], verbs: [list, watch]}
  - {apiGroups: [disaggregatedset.x-k8s.io], resources: [disaggregatedsets], verbs: [list, watch]}
  - {apiGroups: [ec2.services.k8s.aws], resources: [dhcpoptions, elasticipaddresses, instances, internetgateways, natgateways, routetables, securitygroups, subnets, transitgateways, vpcendpoints, vpcs], verbs: [list, watch]}
  - {apiGroups: [elasticsearch.k8s.elastic.co], resources: [elasticsearches], verbs: [list, watch]}
  - {apiGroups: [elbv2.k8s.aws], resources: [ingressclassparams, targetgroupbindings], verbs: [list, watch]}
  - {apiGroups: [enterprisesearch.k8s.elastic.co], resources: [enterprisesearches], verbs: [list, watch]}
  - {apiGroups: [eventing.keda.sh], resources: [cloudeventsources, clustercloudeventsources], verbs: [list, watch]}
  - {apiGroups: [expansion.gatekeeper.sh], resources: [expansiontemplate], verbs: [list, watch]}
  - {apiGroups: [extensions.istio.io], resources: [trafficextensions, wasmplugins], verbs: [list, watch]}
  - {apiGroups: [external-secrets.io], resources: [clusterexternalsecrets, clusterpushsecrets, externalsecrets, pushsecrets], verbs: [list, watch]}
  - {apiGroups: [externaldata.gatekeeper.sh], resources: [providers], verbs: [list, watch]}
  - {apiGroups: [externaldns.k8s.io], resources: [dnsendpoints], verbs: [list, watch]}
  - {apiGroups: [externaldns.nginx.org], resources: [dnsendpoints], verbs: [list, watch]}
  - {apiGroups: [flagger.app], resources: [canaries, metrictemplates], verbs: [list, watch]}
  - {apiGroups: [flink.apache.org], resources: [flinkdeployments, flinksessionjobs], verbs: [list, watch]}
  - {apiGroups: [flow.volcano.sh], resources: [jobflows, jobtemplates], verbs: [list, watch]}
  - {apiGroups: [fluentbit.fluent.io], resources: [clusterfilters, clusterfluentbitconfigs, clusterinputs, clusterparsers, collectors, filters, fluentbitconfigs, fluentbits, parsers], verbs: [list, watch]}
  - {apiGroups: [fluentd.fluent.io], resources: [clusterfilters, clusterfluentdconfigs, filters, fluentdconfigs, fluentds], verbs: [list, watch]}
  - {apiGroups: [fluxcd.controlplane.io], resources: [fluxinstances, fluxreports, resourcesetinputproviders, resourcesets], verbs: [list, watch]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [backendlbpolicies, backendtlspolicies, gatewayclasses, gateways, grpcroutes, httproutes, listenersets, referencegrants, tcproutes, tlsroutes, udproutes], verbs: [list, watch]}
  - {apiGroups: [gateway.networking.x-k8s.io], resources: [xbackendtrafficpolicies, xlistenersets], verbs: [list, watch]}
  - {apiGroups: [gateway.nginx.org], resources: [clientsettingspolicies, nginxgateways, nginxproxies, observabilitypolicies], verbs: [list, watch]}
  - {apiGroups: [generators.external-secrets.io], resources: [acraccesstokens, beyondtrustworkloadcredentialsdynamicsecrets, cloudsmithaccesstokens, ecrauthorizationtokens, gcraccesstokens, githubaccesstokens, gitlabdeploytokens, grafanas, mfas, passwords, quayaccesstokens, sshkeys, stssessiontokens, uuids, vaultdynamicsecrets, webhooks], verbs: [list, watch]}
  - {apiGroups: [getambassador.io], resources: [authservices, consulresolvers, devportals, hosts, kubernetesendpointresolvers, kubernetesserviceresolvers, listeners, logservices, mappings, modules, ratelimitservices, tcpmappings, tlscontexts, tracingservices], verbs: [list, watch]}
  - {apiGroups: [grafana.integreatly.org], resources: [grafanaalertrulegroups, grafanadashboards, grafanafolders, grafanalibrarypanels, grafanamutetimings, grafananotificationpolicies, grafananotificationpolicyroutes, grafananotificationtemplates], verbs: [list, watch]}
  - {apiGroups: [groupsnapshot.storage.k8s.io], resources: [volumegroupsnapshotclasses, volumegroupsnapshotcontents, volumegroupsnapshots], verbs: [list, watch]}
  - {apiGroups: [helm.toolkit.fluxcd.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [hnc.x-k8s.io], resources: [hierarchicalresourcequotas, hierarchyconfigurations, hncconfigurations, subnamespaceanchors], verbs: [list, watch]}
  - {apiGroups: [iam.services.k8s.aws], resources: [groups, instanceprofiles, openidconnectproviders, policies, roles, users], verbs: [list, watch]}
  - {apiGroups: [image.toolkit.fluxcd.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [infrastructure.cluster.x-k8s.io], resources: [vsphereclusteridentities, vsphereclusters, vsphereclustertemplates, vspheredeploymentzones, vspherefailuredomains, vspheremachines, vspheremachinetemplates, vspherevms], verbs: [list, watch]}
  - {apiGroups: [ipam.cluster.x-k8s.io], resources: [ipaddressclaims, ipaddresses], verbs: [list, watch]}
  - {apiGroups: [isindir.github.com], resources: [sopssecrets], verbs: [list, watch]}
  - {apiGroups: [jaegertracing.io], resources: [jaegers], verbs: [list, watch]}
  - {apiGroups: [jetstream.nats.io], resources: [consumers, keyvalues, objectstores, streams, streamtemplates], verbs: [list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
  - {apiGroups: [k6.io], resources: [k6s, privateloadzones, testruns], verbs: [list, watch]}
  - {apiGroups: [k8s.mariadb.com], resources: [backups, connections, databases, grants, mariadbs, maxscales, restores, sqljobs, users], verbs: [list, watch]}
  - {apiGroups: [k8s.nginx.org], resources: [globalconfigurations, policies, transportservers, virtualserverroutes, virtualservers], verbs: [list, watch]}
  - {apiGroups: [k8up.io], resources: [archives, backups, checks, prebackuppods, prunes, restores, schedules, snapshots], verbs: [list, watch]}
  - {apiGroups: [kafka.strimzi.io], resources: [kafkabridges, kafkaconnectors, kafkaconnects, kafkamirrormaker2s, kafkamirrormakers, kafkanodepools, kafkarebalances, kafkas, kafkatopics, kafkausers], verbs: [list, watch]}
  - {apiGroups: [kamaji.clastix.io], resources: [tenantcontrolplanes], verbs: [list, watch]}
  - {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledjobs, scaledobjects], verbs: [list, watch]}
  - {apiGroups: [keycloak.org], resources: [keycloaks], verbs: [list, watch]}
  - {apiGroups: [kibana.k8s.elastic.co], resources: [kibanas], verbs: [list, watch]}
  - {apiGroups: [kpack.io], resources: [builders, buildpacks, builds, clusterbuilders, clusterbuildpacks, clusterlifecycles, clusterstacks, clusterstores, images, sourceresolvers], verbs: [list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [kuma.io], resources: [circuitbreakers, containerpatches, dataplaneinsights, dataplanes, externalservices, faultinjections, healthchecks, meshaccesslogs, meshcircuitbreakers, meshes, meshfaultinjections, meshgatewayconfigs, meshgatewayinstances, meshgatewayroutes, meshgateways, meshhealthchecks, meshhttproutes, meshinsights, meshloadbalancingstrategies, meshproxypatches, meshratelimits, meshretries, meshtcproutes, meshtimeouts, meshtraces, meshtrafficpermissions, proxytemplates, ratelimits, retries, serviceinsights, timeouts, trafficlogs, trafficpermissions, trafficroutes, traffictraces, virtualoutbounds, zoneegresses, zoneegressinsights, zoneingresses, zoneingressinsights, zoneinsights, zones], verbs: [list, watch]}
  - {apiGroups: [kustomize.toolkit.fluxcd.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [kyverno.io], resources: [cleanuppolicies, clustercleanuppolicies, clusterpolicies, globalcontextentries, policies, policyexceptions, updaterequests], verbs: [list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch]}
  - {apiGroups: [litmuschaos.io], resources: [chaosengines, chaosexperiments, chaosresults], verbs: [list, watch]}
  - {apiGroups: [logging-extensions.banzaicloud.io], resources: [eventtailers, hosttailers], verbs: [list, watch]}
  - {apiGroups: [logging.banzaicloud.io], resources: [axosyslogs, clusterflows, flows, fluentbitagents, loggingroutes, loggings, nodeagents, syslogngclusterflows, syslogngconfigs, syslogngflows], verbs: [list, watch]}
  - {apiGroups: [logstash.k8s.elastic.co], resources: [logstashes], verbs: [list, watch]}
  - {apiGroups: [loki.grafana.com], resources: [alertingrules, lokistacks, recordingrules], verbs: [list, watch]}
  - {apiGroups: [longhorn.io], resources: [backingimagedatasources, backingimagemanagers, backingimages, backupbackingimages, backups, backuptargets, backupvolumes, enginefrontends, engineimages, engines, instancemanagers, nodes, orphans, recurringjobs, replicas, settings, sharemanagers, snapshots, supportbundles, systembackups, systemrestores, volumeattachments, volumes], verbs: [list, watch]}
  - {apiGroups: [maps.k8s.elastic.co], resources: [elasticmapsservers], verbs: [list, watch]}
  - {apiGroups: [mariadb.mmontes.io], resources: [backups, connections, databases, grants, mariadbs, restores, sqljobs, users], verbs: [list, watch]}
  - {apiGroups: [metacontroller.k8s.io], resources: [compositecontrollers, controllerrevisions, decoratorcontrollers], verbs: [list, watch]}
  - {apiGroups: [metal3.io], resources: [baremetalhosts, bmceventsubscriptions, dataimages, firmwareschemas, hardwaredata, hostfirmwarecomponents, hostfirmwaresettings, preprovisioningimages], verbs: [list, watch]}
  - {apiGroups: [metallb.io], resources: [bfdprofiles, bgpadvertisements, communities, configurationstates, ipaddresspools, l2advertisements, servicebgpstatuses, servicel2statuses], verbs: [list, watch]}
  - {apiGroups: [minio.min.io], resources: [tenants], verbs: [list, watch]}
  - {apiGroups: [monitoring.coreos.com], resources: [alertmanagerconfigs, alertmanagers, podmonitors, probes, prometheusagents, prometheuses, prometheusrules, scrapeconfigs, servicemonitors, thanosrulers], verbs: [list, watch]}
  - {apiGroups: [mutations.gatekeeper.sh], resources: [assign, assignimage, assignmetadata, modifyset], verbs: [list, watch]}
  - {apiGroups: [networking.gke.io], resources: [managedcertificates], verbs: [list, watch]}
  - {apiGroups: [networking.internal.knative.dev], resources: [certificates, clusterdomainclaims, ingresses, serverlessservices], verbs: [list, watch]}
  - {apiGroups: [networking.istio.io], resources: [destinationrules, envoyfilters, gateways, proxyconfigs, serviceentries, sidecars, virtualservices, workloadentries, workloadgroups], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.aws], resources: [policyendpoints], verbs: [list, watch]}
  - {apiGroups: [networking.karmada.io], resources: [multiclusteringresses, multiclusterservices], verbs: [list, watch]}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeaturegroups, nodefeaturerules, nodefeatures], verbs: [list, watch]}
  - {apiGroups: [nfd.kubernetes.io], resources: [nodefeaturediscoveries, nodefeaturerules], verbs: [list, watch]}
  - {apiGroups: [nmstate.io], resources: [nmstates, nodenetworkconfigurationenactments, nodenetworkconfigurationpolicies, nodenetworkstates], verbs: [list, watch]}
  - {apiGroups: [nodeinfo.volcano.sh], resources: [numatopologies], verbs: [list, watch]}
  - {apiGroups: [notification.toolkit.fluxcd.io], resources: [alerts, providers, receivers], verbs: [list, watch]}
  - {apiGroups: [objectbucket.io], resources: [objectbucketclaims, objectbuckets], verbs: [list, watch]}
  - {apiGroups: [onepassword.com], resources: [onepassworditems], verbs: [list, watch]}
  - {apiGroups: [opensearch.opster.io], resources: [opensearchactiongroups, opensearchclusters, opensearchcomponenttemplates, opensearchindextemplates, opensearchismpolicies, opensearchroles, opensearchtenants, opensearchuserrolebindings, opensearchusers], verbs: [list, watch]}
  - {apiGroups: [opentelemetry.io], resources: [instrumentations, opampbridges, opentelemetrycollectors], verbs: [list, watch]}
  - {apiGroups: [operator.cluster.x-k8s.io], resources: [addonproviders, bootstrapproviders, controlplaneproviders, coreproviders, infrastructureproviders], verbs: [list, watch]}
  - {apiGroups: [operator.knative.dev], resources: [knativeeventings, knativeservings], verbs: [list, watch]}
  - {apiGroups: [operator.tekton.dev], resources: [tektonhubs, tektonpipelines, tektontriggers], verbs: [list, watch]}
  - {apiGroups: [operator.tigera.io], resources: [amazoncloudintegrations, apiservers, applicationlayers, authentications, compliances, egressgateways, gatewayapis, goldmanes, imagesets, installations, intrusiondetections, istios, logcollectors, logstorages, managementclusterconnections, managementclusters, managers, monitors, nonclusterhosts, packetcaptureapis, packetcaptures, policyrecommendations, tenants, tigerastatuses, tlspassthroughroutes, tlsterminatedroutes, whiskers], verbs: [list, watch]}
  - {apiGroups: [operator.victoriametrics.com], resources: [vlagents, vlclusters, vlogs, vlsingles, vmagents, vmalertmanagerconfigs, vmalertmanagers, vmalerts, vmanomalies, vmanomalyconfigs, vmauths, vmclusters, vmdistributed, vmnodescrapes, vmpodscrapes, vmprobes, vmrules, vmscrapeconfigs, vmservicescrapes, vmsingles, vmstaticscrapes, vtclusters, vtsingles], verbs: [list, watch]}
  - {apiGroups: [operators.coreos.com], resources: [catalogsources, clusterserviceversions, installplans, olmconfigs, operatorconditions, operatorgroups, operators, subscriptions], verbs: [list, watch]}
  - {apiGroups: [ops.crossplane.io], resources: [cronoperations, operations, watchoperations], verbs: [list, watch]}
  - {apiGroups: [packageregistry.k8s.elastic.co], resources: [packageregistries], verbs: [list, watch]}
  - {apiGroups: [pgv2.percona.com], resources: [perconapgbackups, perconapgclusters, perconapgrestores, perconapgupgrades], verbs: [list, watch]}
  - {apiGroups: [pkg.crossplane.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [planetscale.com], resources: [etcdlockservers, vitessbackups, vitessbackupschedules, vitessbackupstorages, vitesscells, vitessclusters, vitesskeyspaces, vitessshards], verbs: [list, watch]}
  - {apiGroups: [policies.kyverno.io], resources: [deletingpolicies, generatingpolicies, imagevalidatingpolicies, mutatingpolicies, policyexceptions, validatingpolicies], verbs: [list, watch]}
  - {apiGroups: [policy.karmada.io], resources: [clusteroverridepolicies, clusterpropagationpolicies, federatedresourcequotas, overridepolicies, propagationpolicies], verbs: [list, watch]}
  - {apiGroups: [policy.networking.k8s.io], resources: [clusternetworkpolicies], verbs: [list, watch]}
  - {apiGroups: [postgres-operator.crunchydata.com], resources: [pgadmins, pgupgrades, postgresclusters], verbs: [list, watch]}
  - {apiGroups: [postgresql.cnpg.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [projectcontour.io], resources: [contourconfigurations, contourdeployments, extensionservices, httpproxies, tlscertificatedelegations], verbs: [list, watch]}
  - {apiGroups: [protection.crossplane.io], resources: [clusterusages, usages], verbs: [list, watch]}
  - {apiGroups: [psmdb.percona.com], resources: [perconaservermongodbbackups, perconaservermongodbrestores, perconaservermongodbs], verbs: [list, watch]}
  - {apiGroups: [pxc.percona.com], resources: [perconaxtradbclusterbackups, perconaxtradbclusterrestores, perconaxtradbclusters], verbs: [list, watch]}
  - {apiGroups: [rabbitmq.com], resources: [rabbitmqclusters], verbs: [list, watch]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [list, watch]}
  - {apiGroups: [rbacmanager.reactiveops.io], resources: [rbacdefinitions], verbs: [list, watch]}
  - {apiGroups: [rds.services.k8s.aws], resources: [dbclusterparametergroups, dbclusters, dbparametergroups, dbproxies, dbsubnetgroups, globalclusters], verbs: [list, watch]}
  - {apiGroups: [reports.kyverno.io], resources: [clusterephemeralreports, ephemeralreports], verbs: [list, watch]}
  - {apiGroups: [resolution.tekton.dev], resources: [resolutionrequests], verbs: [list, watch]}
  - {apiGroups: [runtime.cluster.x-k8s.io], resources: [extensionconfigs], verbs: [list, watch]}
  - {apiGroups: [s3.services.k8s.aws], resources: [buckets], verbs: [list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues], verbs: [list, watch]}
  - {apiGroups: [scylla.scylladb.com], resources: [nodeconfigs, scyllaclusters, scyllaoperatorconfigs], verbs: [list, watch]}
  - {apiGroups: [secrets-store.csi.x-k8s.io], resources: [secretproviderclasses, secretproviderclasspodstatuses], verbs: [list, watch]}
  - {apiGroups: [secrets.crossplane.io], resources: [storeconfigs], verbs: [list, watch]}
  - {apiGroups: [secrets.doppler.com], resources: [dopplersecrets], verbs: [list, watch]}
  - {apiGroups: [secrets.hashicorp.com], resources: [hcpauths, hcpvaultsecretsapps, vaultauths, vaultconnections, vaultdynamicsecrets, vaultpkisecrets, vaultstaticsecrets], verbs: [list, watch]}
  - {apiGroups: [security.istio.io], resources: [authorizationpolicies, peerauthentications, requestauthentications], verbs: [list, watch]}
  - {apiGroups: [serving.knative.dev], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [sloth.slok.dev], resources: [prometheusservicelevels], verbs: [list, watch]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotclasses, volumesnapshotcontents, volumesnapshots], verbs: [list, watch]}
  - {apiGroups: [source.toolkit.fluxcd.io], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [sparkoperator.k8s.io], resources: [scheduledsparkapplications, sparkapplications], verbs: [list, watch]}
  - {apiGroups: [stackconfigpolicy.k8s.elastic.co], resources: [stackconfigpolicies], verbs: [list, watch]}
  - {apiGroups: [status.gatekeeper.sh], resources: [configpodstatuses, connectionpodstatuses, constraintpodstatuses, constrainttemplatepodstatuses, expansiontemplatepodstatuses, mutatorpodstatuses, providerpodstatuses], verbs: [list, watch]}
  - {apiGroups: [sts.min.io], resources: [policybindings], verbs: [list, watch]}
  - {apiGroups: [syncset.gatekeeper.sh], resources: [syncsets], verbs: [list, watch]}
  - {apiGroups: [tekton.dev], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [telemetry.istio.io], resources: [telemetries], verbs: [list, watch]}
  - {apiGroups: [templates.gatekeeper.sh], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [tempo.grafana.com], resources: [tempomonolithics, tempostacks], verbs: [list, watch]}
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch]}
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [list, watch]}
  - {apiGroups: [traefik.io], resources: [ingressroutes, ingressroutetcps, ingressrouteudps, middlewaretcps, serverstransports, serverstransporttcps, tlsoptions, tlsstores, traefikservices], verbs: [list, watch]}
  - {apiGroups: [trident.netapp.io], resources: [tridentorchestrators], verbs: [list, watch]}
  - {apiGroups: [trust.cert-manager.io], resources: [bundles], verbs: [list, watch]}
  - {apiGroups: [upgrade.cattle.io], resources: [plans], verbs: [list, watch]}
  - {apiGroups: [velero.io], resources: [backuprepositories, backups, backupstoragelocations, datadownloads, datauploads, deletebackuprequests, podvolumebackups, podvolumerestores, restores, schedules, serverstatusrequests, volumesnapshotlocations], verbs: [list, watch]}
  - {apiGroups: [volsync.backube], resources: [replicationdestinations, replicationsources], verbs: [list, watch]}
  - {apiGroups: [vpcresources.k8s.aws], resources: [cninodes, securitygrouppolicies], verbs: [list, watch]}
  - {apiGroups: [wgpolicyk8s.io], resources: [clusterpolicyreports, policyreports], verbs: [list, watch]}
  - {apiGroups: [work.karmada.io], resources: [clusterresourcebindings, resourcebindings], verbs: [list, watch]}
  - {apiGroups: [zookeeper.pravega.io], resources: [zookeeperclusters], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubevitals}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubevitals}
subjects: [{kind: ServiceAccount, name: kubevitals, namespace: kubevitals}]
---
# optional: viewerRoles (this role and its binding)
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubevitals-viewer}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
      matchExpressions: [{key: kubernetes.io/bootstrapping, operator: DoesNotExist}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubevitals-viewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubevitals-viewer}
subjects: [{kind: ServiceAccount, name: kubevitals, namespace: kubevitals}]
---
# optional: metricsToken (everything from here on)
apiVersion: v1
kind: ServiceAccount
metadata: {name: kubevitals-metrics, namespace: kubevitals}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubevitals-metrics}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubevitals-metrics}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubevitals-metrics}
subjects: [{kind: ServiceAccount, name: kubevitals-metrics, namespace: kubevitals}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kubevitals-metrics-token, namespace: kubevitals}
rules: [{apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [kubevitals-metrics], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: kubevitals-metrics-token, namespace: kubevitals}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubevitals-metrics-token}
subjects: [{kind: ServiceAccount, name: kubevitals, namespace: kubevitals}]
