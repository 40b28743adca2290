"""Schemas that describe an application's servers and scheduled jobs."""

# The transport protocol of a port.
type Protocol = "TCP" | "UDP"

schema Workload:
    """What every running part of an application has.

    Attributes
    ----------
    name : str, required
        The workload's name, of at most 52 characters.
    image : str, required
        The container image, with its tag.
    size : "small" | "medium" | "large", default is "small", required
        How much CPU and memory each pod gets.
    env : {str:str}, optional
        The container's environment variables, by name.
    """
    name: str
    image: str
    size: "small" | "medium" | "large" = "small"
    env?: {str:str}

    check:
        0 < len(name) <= 52, "name must have 1 to 52 characters"
        not image.endswith(":latest"), "image must not use the tag latest"

schema Server(Workload):
    """A workload that keeps running and answers requests.

    Attributes
    ----------
    replicas : int, default is 2, required
        How many pods serve requests, from 1 to 50.
    ports : [Port], required
        The ports that the server listens on, at least one.
    public : bool, default is False, required
        Whether the server is reachable from outside the cluster, which takes two or more replicas.

    Examples
    --------
    api = Server {
        name = "api"
        image = "shop-api:1.8.1"
        ports = [Port {number = 8080}]
    }
    """
    replicas: int = 2
    ports: [Port]
    public: bool = False

    check:
        1 <= replicas <= 50, "replicas must be from 1 to 50"
        len(ports) > 0, "a server needs a port"
        replicas >= 2 if public, "a public server needs two or more replicas"

schema Job(Workload):
    """A workload that runs to completion on a schedule.

    Attributes
    ----------
    schedule : str, required
        When the job starts, as the five fields of a cron expression.
    retries : int, default is 3, required
        How many times a failed run is tried again.

    Examples
    --------
    report = Job {
        name = "report"
        image = "shop-report:1.2.0"
        schedule = "0 6 * * *"
    }
    """
    schedule: str
    retries: int = 3

    check:
        len(schedule.split()) == 5, "schedule must have five fields"
        retries >= 0, "retries must not be negative"

schema Port:
    """A port that a server listens on.

    Attributes
    ----------
    number : int, required
        The port's number, from 1 to 65535.
    transport : Protocol, default is "TCP", required
        The protocol that clients use.
    name : str, optional
        A name that says what the port is for, such as http or metrics.
    """
    number: int
    transport: Protocol = "TCP"
    name?: str

    check:
        1 <= number <= 65535, "number must be from 1 to 65535"
