# A pull request for "fleetaudit check" to try on examples/fleet: it adds an N4 pool through Config Connector.
apiVersion: container.cnrm.cloud.google.com/v1beta1
kind: ContainerNodePool
metadata:
  name: general-n4
  annotations:
    cnrm.cloud.google.com/project-id: shop-dev
spec:
  location: us-central1
  clusterRef:
    name: main
  nodeLocations: [us-central1-a]
  nodeCount: 2
  nodeConfig:
    machineType: n4-standard-8
    diskType: hyperdisk-balanced
