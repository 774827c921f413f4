# A cluster on Kubernetes. You provide PostgreSQL, the image and the secret; see docs/operations/cluster.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - afterturn.yaml
  - redis.yaml
images:
  # Where you pushed the image that deploy/Dockerfile builds.
  - name: afterturn
    newName: registry.example.com/afterturn
    newTag: 0.1.0
