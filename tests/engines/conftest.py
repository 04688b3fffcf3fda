import pytest
import servers
from warehouses import Postgres, Spark


@pytest.fixture(scope="session")
def postgres_server():
    with servers.postgres() as login:
        yield login


@pytest.fixture(scope="session")
def spark_session(tmp_path_factory):
    with servers.spark(tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture
def postgres(postgres_server, tmp_path):
    return Postgres(tmp_path, postgres_server)


@pytest.fixture
def spark(spark_session, tmp_path):
    return Spark(tmp_path, spark_session)


@pytest.fixture(params=["postgres", "spark"])
def engine(request):
    return request.getfixturevalue(request.param)
