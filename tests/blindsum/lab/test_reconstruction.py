import pytest

from commands import command


def accuracies(*arguments):
    report = command("reconstruct", "--rows", 100, "--seed", 4, "--json", *arguments).json
    return [attempt["accuracy"] for attempt in report["attempts"]]


def test_exact_answers_give_the_column_back_and_one_budget_does_not():
    exact, little_noise, one_budget = accuracies()
    assert exact == 1
    assert little_noise > 0.9
    assert one_budget < 0.65


def test_too_few_exact_answers_are_not_enough():
    assert accuracies("--queries", 10)[0] < 0.75


@pytest.fixture
def table(tmp_path):
    rows = (f"{'yes' if k * k % 7 < 3 else 'no'},{k * 997 % 101}.5" for k in range(300))
    (path := tmp_path / "staff.csv").write_text("\n".join(["Ill,pay", *rows]))
    return path


def test_a_users_own_column(table):
    assert accuracies("--data", table, "--column", "ill", "--values", "no,yes")[0] == 1
    assert accuracies("--data", table, "--column", "pay", "--above", 50)[0] == 1


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--column", "ill"], "--values"),
        ([], "--column"),
        (["--column", "pay", "--above", "nan"], "--above"),
    ],
)
def test_a_column_that_is_not_bits_is_refused(table, arguments, remedy):
    printed = command("reconstruct", "--data", table, *arguments)
    assert printed.status == 2
    assert remedy in printed.err
