"""The chart against a real API server, and its pods as local processes."""

import base64
import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest
import trustme
import yaml
from containers import container, finished, isolated, name_hosts
from making import ROOT, order_of
from processes import S3, Postgres, Server, eventually, fetch, free_port, promql, run, tool

from gleason_grader import Cases, Credentials
from gleason_grader.pipelines.repository import SHIPPED
from gleason_grader.storage.bucket import Bucket
from gleason_grader.storage.scratch import Scratch

CHART = ROOT / "helm"
SCENARIOS = pytest.mark.parametrize("values", sorted(CHART.glob("ci/*.yaml")), ids=lambda path: path.stem)
OPERATORS = [
    ("monitoring.coreos.com", "v1", "ServiceMonitor"),
    ("monitoring.coreos.com", "v1", "PrometheusRule"),
    ("keda.sh", "v1alpha1", "ScaledObject"),
]


def rendered(*arguments):
    return [one for one in yaml.safe_load_all(run(tool("helm"), "template", "lab", CHART, *arguments)) if one]


def of_kind(objects, kind):
    return {one["metadata"]["name"]: one for one in objects if one["kind"] == kind}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Runs kubectl or helm on a real API server. It has no nodes, and no schemas for the operators' kinds."""
    folder, (etcd, peer, port) = tmp_path_factory.mktemp("cluster"), (free_port() for _ in range(3))
    trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.write_to_path(key := folder / "key")
    (folder / "tokens").write_text("secret,admin,1,system:masters\n")
    store = [tool("etcd"), f"--data-dir={folder}/etcd", f"--listen-peer-urls=http://127.0.0.1:{peer}"]
    store += [f"--{kind}-client-urls=http://127.0.0.1:{etcd}" for kind in ("listen", "advertise")]
    api = [tool("kube-apiserver"), f"--etcd-servers=http://127.0.0.1:{etcd}", f"--cert-dir={folder}"]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    api += [f"--secure-port={port}", f"--token-auth-file={folder}/tokens", "--service-account-issuer=test"]
    api += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
    server = {"server": f"https://127.0.0.1:{port}", "insecure-skip-tls-verify": True}
    config = {
        "clusters": [{"name": "c", "cluster": server}],
        "users": [{"name": "u", "user": {"token": "secret"}}],
    }
    config |= {"contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}], "current-context": "x"}
    (folder / "config").write_text(json.dumps(config))

    def call(program, *arguments, check=True, given=None):
        env = os.environ | {"KUBECONFIG": str(folder / "config"), "HOME": str(folder)}
        done = subprocess.run(
            [tool(program), *map(str, arguments)],
            input=given and json.dumps(given),
            env=env,
            capture_output=True,
            text=True,
        )
        assert not check or (done.returncode, done.stderr) == (0, ""), done.stderr  # a warning fails too
        return done

    with (
        Server(store, folder / "etcd.log", lambda: fetch(f"http://127.0.0.1:{etcd}/health")),
        Server(
            api,
            folder / "api.log",
            lambda: not call("kubectl", "get", "--raw=/readyz", check=False).returncode,
        ),
    ):
        for group, version, kind in OPERATORS:
            schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
            spec = {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            }
            spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
            definition = {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "spec": spec,
            }
            call(
                "kubectl",
                "create",
                "-f-",
                given=definition | {"metadata": {"name": f"{kind.lower()}s.{group}"}},
            )
        yield call


@SCENARIOS
def test_scenario_installs_and_upgrades_where_restricted_is_enforced(cluster, values):
    def get(kind):
        return json.loads(cluster("kubectl", "get", kind, *here, "-o=json").stdout)["items"]

    def create_pod(spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "pod-"}, "spec": spec}
        return cluster("kubectl", "create", *here, "-f-", given=pod, check=False).stderr

    here, levels = (
        ["-n", values.stem],
        [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")],
    )
    cluster("kubectl", "create", "namespace", values.stem)
    cluster("kubectl", "label", "namespace", values.stem, *levels)
    cluster("kubectl", "create", "serviceaccount", "default", *here)
    cluster("helm", "install", "lab", CHART, *here, "-f", values)
    secrets, before = (
        {s["metadata"]["name"]: s["data"] for s in get("secrets") if s["type"] == "Opaque"},
        get("deployments"),
    )
    claims = "slides.claim=scans,models.s3=,models.claim=mine,models.revision=2"
    cluster("helm", "upgrade", "lab", CHART, *here, "-f", values, "--set", claims)
    assert secrets
    assert (
        secrets.items() <= {secret["metadata"]["name"]: secret["data"] for secret in get("secrets")}.items()
    )
    after = get("deployments")
    assert [one["metadata"]["generation"] for one in after] == [2, 2, 2]
    # With no controllers, nothing else would put the pods before admission.
    (test,) = of_kind(rendered("-f", values), "Pod").values()
    for spec in [test["spec"], *(one["spec"]["template"]["spec"] for one in before + after)]:
        assert create_pod(spec) == ""
    assert "violates PodSecurity" in create_pod(test["spec"] | {"securityContext": {}})


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("tiling.replicsa=2", "replicsa"),
        ("storag.size=1Gi", "storag"),
        ("triton.gpus=one", "gpus"),
        ("grading.replicas=2", "storage.s3"),
        ("storage.s3=s3://a", "databaseSecret"),
        ("tiling.maxReplicas=2", "monitoring.prometheus"),
    ],
)
def test_mistaken_value_is_rejected_by_name(cluster, setting, named):
    done = cluster("helm", "install", "wrong", CHART, "--set", setting, check=False)
    assert (done.returncode, named in done.stderr) == (1, True)


def test_each_port_is_open_to_its_one_caller():
    opened = {}
    for name, policy in of_kind(rendered(), "NetworkPolicy").items():
        assert policy["spec"]["podSelector"] == of_kind(rendered(), "Deployment")[name]["spec"]["selector"]
        for rule in policy["spec"]["ingress"]:
            ((selector,),) = [
                one.values() for one in rule.get("from", [{"": {"matchLabels": {"": "anyone"}}}])
            ]
            opened[name, rule["ports"][0]["port"]] = [*selector["matchLabels"].values()][-1]
    assert opened == {
        ("lab-grading", 50051): "anyone",
        ("lab-tiling", 50052): "grading",
        ("lab-triton", 8001): "tiling",
        **dict.fromkeys([("lab-grading", 9091), ("lab-tiling", 9092), ("lab-triton", 8002)], "monitoring"),
    }


def boxes(name, pod, secrets, folder):
    """A pod's containers, the initial ones first, each with its spec."""
    volumes = {}
    for volume in pod["volumes"]:
        claim, secret = volume.get("persistentVolumeClaim"), volume.get("secret")
        volumes[volume["name"]] = path = folder / (
            claim["claimName"] if claim else f"{name}-{volume['name']}"
        )
        path.mkdir(exist_ok=True)
        if secret:
            for key in [item["key"] for item in secret.get("items", [])] or secrets[secret["secretName"]]:
                (path / key).write_text(secrets[secret["secretName"]][key])
    for spec in pod.get("initContainers", []) + pod["containers"]:
        env = {
            k: v
            for source in spec.get("envFrom", [])
            for k, v in secrets[source["secretRef"]["name"]].items()
        }
        for variable in spec.get("env", []):
            source = variable.get("valueFrom", {}).get("secretKeyRef")
            env[variable["name"]] = secrets[source["name"]][source["key"]] if source else variable["value"]
        mounts = [
            (volumes[one["name"]], one["mountPath"], one.get("readOnly")) for one in spec["volumeMounts"]
        ]
        command = ["gleason"] * spec["image"].startswith("gleason-grader") + spec["args"]
        yield container(command, env, mounts, folder / f"{name}.log"), spec


def probe(spec, kind):
    asked = spec[f"{kind}Probe"]["httpGet"]
    (port,) = (one["containerPort"] for one in spec["ports"] if one["name"] == asked["port"])
    return fetch(f"http://127.0.0.1:{port}{asked['path']}")


def prepare_production(stack, folder, slide):
    """What the scenario asks of its operator. Returns the Secrets."""
    s3, postgres = stack.enter_context(S3(folder)), stack.enter_context(Postgres(folder))
    os.environ.update(s3.environment)
    bucket, own = Bucket("s3://gleason", Scratch(1)), shutil.copytree(SHIPPED / "pyramid", folder / "mine")
    bucket.put("scans/a.tiff", [slide.read_bytes()])
    for file in filter(os.path.isfile, own.rglob("*")):
        bucket.put(f"models/{file.relative_to(folder)}", [file.read_bytes()])
    leaf = (authority := trustme.CA()).issue_cert("lab", "lab-tiling")
    pems = {"ca.crt": authority.cert_pem, "tls.crt": leaf.cert_chain_pems[0], "tls.key": leaf.private_key_pem}
    return {
        "gleason-tls": {name: pem.bytes().decode() for name, pem in pems.items()},
        "gleason-callers": {"callers.csv": f"name,group,token\nlis,lab,{'t' * 32}\n", "token": "t" * 32},
        "gleason-s3": s3.environment,
        "gleason-database": {"url": postgres.new_database()},
    }


@SCENARIOS
@isolated
def test_rendered_pods_grade_a_slide(values, tmp_path, fragment):
    objects = rendered("-f", values)
    secrets = {
        name: {key: base64.b64decode(text).decode() for key, text in secret["data"].items()}
        for name, secret in of_kind(objects, "Secret").items()
    }
    name_hosts(tmp_path, *of_kind(objects, "Service"))
    with ExitStack() as stack:
        if production := "production" in values.stem:
            secrets |= prepare_production(stack, tmp_path, fragment)
        running = {}
        for name, deployment in of_kind(objects, "Deployment").items():
            (first, _), (main, spec) = boxes(name, deployment["spec"]["template"]["spec"], secrets, tmp_path)
            assert "dense: version" in finished(first)
            main.ready, running[name] = lambda spec=spec: probe(spec, "readiness"), (main, spec)
            stack.push(main.start(wait=False))
        for name, (main, spec) in running.items():
            main.wait()
            ports = {one["name"]: one["port"] for one in of_kind(objects, "Service")[name]["spec"]["ports"]}
            assert ports.items() <= {one["name"]: one["containerPort"] for one in spec["ports"]}.items()
            assert (
                probe(spec, "liveness")
                and probe(spec, "startup")
                and fetch(f"http://{name}:{ports['metrics']}/metrics")
            )
        eventually(lambda: fetch("http://lab-grading:9091/readyz"))

        ((test, _),) = boxes("test", of_kind(objects, "Pod")["lab-test"]["spec"], secrets, tmp_path)
        assert "Finding" in finished(test)
        token = (tmp_path / "test-callers" / "token").read_text()
        with Cases(
            "lab:50051", credentials=Credentials(tmp_path / "test-tls" / "ca.crt", token=token)
        ) as client:
            sources = [client.upload(fragment), *[{"s3_uri": "s3://gleason/scans/a.tiff"}] * production]
            case = client.wait(
                client.submit(order_of(*sources, pipeline="mine" if production else "")).case_id
            )
        assert (bool(case.result.finding), case.result.incomplete) == (True, False)

        queries = {
            name: one["spec"]["triggers"][0]["metadata"]["query"]
            for name, one in of_kind(objects, "ScaledObject").items()
        }
        assert len(queries) == 3 * production
        if queries:
            assert_answered(queries.values(), of_kind(objects, "Service"), tmp_path)


def assert_answered(queries, services, folder):
    """By a real Prometheus, with the labels that its operator gives."""
    targets = [
        {"targets": [f"{name}:{port['port']}"], "labels": {"namespace": "default", "service": name}}
        for name, service in services.items()
        for port in service["spec"]["ports"]
        if port["name"] == "metrics"
    ]
    config = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [{"job_name": "all", "static_configs": targets}],
    }
    (folder / "prometheus.json").write_text(json.dumps(config))
    command = [
        tool("prometheus"),
        "--config.file=prometheus.json",
        "--storage.tsdb.path=prometheus",
        "--web.listen-address=127.0.0.1:9090",
    ]
    with Server(
        command, folder / "prometheus.log", lambda: fetch("http://127.0.0.1:9090/-/ready"), cwd=folder
    ):
        for query in queries:
            assert len(eventually(lambda query=query: promql(query))) == 1
