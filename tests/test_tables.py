"""Every result shows itself in a notebook, and converts to a table."""

import sys
from fractions import Fraction

import pytest
from boards import CELLAR

import battlesight as bs

QUESTIONS = {
    "encounter": (lambda one: one, "name", 4),
    "query": (lambda one: one.query("Erdan", "Goblin"), "grade", 1),
    "attack": (lambda one: one.attack("Erdan", "Goblin"), "chance", 2),
    "area": (lambda one: one.with_rules("5e").area("radius 10 ft", "C3", dc=14, save=2), "half", 2),
    "zone": (lambda one: one.zone("Erdan"), "in_sight", 31),
    "exposure": (lambda one: one.exposure(), "share", 31),
    "stealth": (lambda one: one.stealth("Goblin"), "unaware", 2),
    "group": (lambda one: one.group_stealth("party"), "seen", 4),
    "hiding": (lambda one: one.hiding_odds("Erdan"), "danger", 31),
    "blind": (lambda one: one.blind_spots(), "watchers", 31),
    "route": (lambda one: one.sneak("Goblin", "G3"), "pace", 1),
}


@pytest.mark.parametrize(("ask", "column", "rows"), QUESTIONS.values(), ids=QUESTIONS)
def test_a_result_is_a_picture_and_a_table(ask, column, rows):
    result = ask(bs.parse(CELLAR))
    assert result._repr_png_().startswith(b"\x89PNG")
    assert len(result.table()[column]) == len(result.to_pandas()[column]) == rows


def test_a_zones_table_holds_its_arrays():
    zone = bs.parse(CELLAR).zone("Erdan")
    assert all(
        row["grade"] == zone.grade_names[zone.grade[row["row"], row["col"]]] for row in zone.table()
    )
    assert len(set(zone.table()["grade"])) > 2


def test_odds_are_exact_in_a_table_and_floats_in_pandas():
    attack = bs.parse("A.T").attack("A", "T", bonus=4, ac=15)
    assert attack.table()["chance"] == [Fraction(1, 2)] * 2
    assert attack.to_pandas()["chance"].dtype == float
    assert "50%" in repr(attack.table())


def test_the_editions_side_by_side():
    cellar = bs.parse(CELLAR)
    table = cellar.compare("Erdan", "Goblin")
    assert table["rules"] == bs.rulesets()
    assert table["hit"] == [
        cellar.with_rules(name).attack("Erdan", "Goblin").hit for name in bs.rulesets()
    ]
    assert bs.parse("A.T").compare("A", "T", ["5e"]).columns == ("rules", "ruling")
    assert cellar.rulings("Erdan")["target"] == ["Goblin", "Vampire"]


def test_findings_are_a_table_in_which_names_stay_text(tmp_path):
    (tmp_path / "a.txt").write_text("A..T\n\nwall: <b>Z9</b>\nwall: Z9")
    audit = bs.audit(tmp_path)
    assert list(audit.to_pandas()["code"]) == ["unreadable"]
    assert "<table>" in audit._repr_html_()
    assert "&lt;b&gt;" in bs.parse("A.\n\nA = <b>Al (party)").table()._repr_html_()


def test_without_pandas_the_fix_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(bs.BattlesightError, match="pip install pandas"):
        bs.parse("A.T").to_pandas()


def test_a_board_gives_python_the_gms_name_for_whom_the_players_chose():
    board = bs.parse("E.oo\n\nE = Erdan (party)\no = Orc (enemy)").board(players=True)
    board.set_state({"_selected": "Orc (D1)"})
    assert board.selected == "Orc 2"
    assert "Orc 2" not in str(board.get_state())


def test_a_board_is_set_from_python_and_has_a_picture_for_readers():
    board = bs.parse(CELLAR).board("E", view="sight")
    assert board.selected == "Erdan"
    assert board._repr_mimebundle_()[0]["image/png"].startswith(b"\x89PNG")
    with pytest.raises(bs.QuestionError, match="Did you mean 'hiding'"):
        board.view = "hidng"
    board.target, board.players = "Vampire", True
    assert "Vampire" not in str(board.get_state())


@pytest.mark.parametrize("rules", ["4e", "3.0", "3.5", "5e", "pf2"])
@pytest.mark.parametrize("attack", [None, "area"])
def test_a_table_of_rulings_says_what_each_ruling_does(rules, attack):
    encounter = bs.parse(
        """
        A..O...:g.
        .B.*..%%..
        .h.._.....
        ...#..T...
        .C.#.=....

        O = pillar
        * = bush
        _ = low wall
        : = fog
        % = heavy fog
        = = glass
        A = Archer (party, darkvision)
        B = Brute (party, prone)
        C = Cleric (party, invisible)
        g = Goblin (enemy)
        h = Hound (enemy, blinded)
        T = Troll (enemy, large)
        """,
        rules=rules,
    )
    one_by_one = [encounter.query(*pair, attack=attack) for pair in encounter.opposing_pairs()]
    assert len({one.summary for one in one_by_one}) > 2
    assert encounter.rulings(attack=attack).rows == tuple(one.table().rows[0] for one in one_by_one)
