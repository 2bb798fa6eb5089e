"""Naming things, changing things, and the evidence that a ruling carries."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from sketches import ruling, sketch

import battlesight as bs

ROOM = bs.parse("E..o\n.#.o\n\nE = Erdan (party)\no = Orc (enemy)")


@pytest.mark.parametrize(
    "who",
    [
        "Erdan",
        "erdan",
        " E ",
        "A1",
        "a1",
        (0, 0),
        [0, 0],
        bs.Square(0, 0),
        np.array([0, 0]),
        ROOM.creatures["Erdan"],
    ],
)
def test_every_way_to_name_a_creature(who):
    assert ROOM.query(who, "orc2").attacker.name == "Erdan"


@pytest.mark.parametrize(
    ("who", "message"),
    [
        ("Erdon", "Did you mean 'Erdan'"),
        ("Orc 3", "Did you mean 'Orc"),
        ("Orc", "could be any of Orc 1, Orc 2"),
        ("o", "could be any of"),
        ("B2", "the wall at B2 is in the way"),
        ("F9", "off the map, which has squares A1 to D2"),
        ((-1, 0), "off the map, which has rows 0 to 1"),
        ((0.5, 0), "not a creature or a square"),
        (None, "not a creature or a square"),
    ],
)
def test_a_name_that_fits_nothing_says_why(who, message):
    with pytest.raises(bs.QuestionError, match=message):
        ROOM.query("Erdan", who)


def test_columns_past_z():
    grid = bs.from_array(np.zeros((1, 800), bool)).grid
    assert [grid.name(bs.Square(0, col)) for col in (25, 26, 701, 702)] == [
        "Z1",
        "AA1",
        "ZZ1",
        "AAA1",
    ]
    assert all(grid.parse(grid.name(bs.Square(0, col))) == (0, col) for col in range(800))


def test_a_move_makes_a_new_encounter_on_the_same_terrain():
    moved = ROOM.move("Erdan", "A2")
    assert (ROOM.creatures["Erdan"].square, moved.creatures["Erdan"].square) == ((0, 0), (1, 0))
    assert moved.standable is ROOM.standable
    for square, message in (("B2", "wall at B2"), ("D1", "Orc 1 is in the way")):
        with pytest.raises(bs.QuestionError, match=message):
            ROOM.move("Erdan", square)


def test_traits_come_and_go():
    prone = ROOM.mark("Orc 1", "prone, torch")
    assert prone.creatures["Orc 1"].traits == ["torch", "prone"]
    assert prone.mark("Orc 1", "not prone, no torch").creatures == ROOM.creatures


@pytest.mark.parametrize(
    ("picture", "lines"), [("A+T", ()), ("A$T", ()), ("A.T", ("door: east of B1",))]
)
def test_doors_open_and_close(picture, lines):
    shut = sketch(picture, *lines)
    states = (shut, shut.open("B1"), shut.open("B1").close("B1"))
    assert [state.query("A", "T").can_attack for state in states] == [False, True, False]


def test_a_door_must_be_named_clearly_and_be_free_to_close():
    two_doors = sketch("A.T", "door: east of B1; west of B1")
    with pytest.raises(bs.QuestionError, match="several doors"):
        two_doors.open("B1")
    assert two_doors.open("B1", "A1").query("A", "B1").can_attack
    with pytest.raises(bs.QuestionError, match="in the doorway"):
        sketch("A+T").open("B1").move("A", "B1").close("B1")


def test_each_line_says_what_blocked_it_and_where():
    verdict = ruling("...../A.O.T/.....")
    assert (verdict.corner, verdict.origin) == ("north-east", (1, 1))
    assert [line.end for line in verdict.lines] == [(4, 1), (5, 1), (4, 2), (5, 2)]
    assert [line.blocker and line.blocker[1:3] for line in verdict.lines] == [
        None,
        None,
        ("pillar", (1, 2)),
        ("pillar", (1, 2)),
    ]
    assert verdict.lines[3].stop == (2, 1.25)


def test_a_line_caught_in_a_pinch_names_both_sides():
    assert "the wall at B1 and A2" in str(ruling("A#/#T"))


@pytest.mark.parametrize(
    ("picture", "more", "words"),
    [
        ("...#./T..!A/...#.", {}, "A is close enough to shoot past the arrow slit at D2"),
        (".._../A._.T/.._..", {}, "The low wall gives partial cover at most"),
        ("A..T", {"T": "in a bush"}, "T stands in the bush, which gives partial cover"),
        ("A.:.T", {}, "T is behind the fog at C1"),
        ("AT", {"T": "in heavy fog"}, "T is in the heavy fog, but adjacent"),
        ("A.T", {"T": "in darkness"}, "T is in darkness"),
        ("A.T", {"T": "in darkness", "A": "darkvision"}, "A's darkvision"),
        ("A.=.T", {}, "T can still be seen"),
        ("A._...T", {"rules": "3.5"}, "too far behind the low wall at C1"),
        ("A.T", {"walls": [bs.Wall((2, 0), (2, 1), "oak door")]}, "the oak door east of B1"),
    ],
)
def test_a_ruling_gives_its_reasons(picture, more, words):
    assert words in str(ruling(picture, **more))


def test_where_nobody_can_stand_a_zone_is_total_and_exposure_is_zero():
    assert (ROOM.zone("Erdan").cover[1, 1], ROOM.exposure().counts[:, 1, 1].sum()) == (
        bs.Cover.TOTAL,
        0,
    )
    assert ROOM.zone("Erdan").cover.dtype == np.uint8
    assert (ROOM.exposure().counts.sum(axis=0)[ROOM.standable] == 7).all()


def test_a_map_with_nowhere_to_stand():
    assert not bs.from_array(np.ones((3, 3), bool)).exposure().counts.any()


@pytest.mark.usefixtures("compiled")
def test_long_jobs_report_their_progress():
    for job in (
        lambda one, report: one.exposure(progress=report),
        lambda one, report: one.threat("A1", progress=report),
    ):
        shares = []
        job(bs.from_array(np.zeros((150, 150), bool)), shares.append)
        assert shares == sorted(shares)
        assert 0 < shares[0] < shares[-1] <= 1


KNIGHTS = bs.parse("z.b.o\n\nz = Sir Zoë Brightblade (party)\nb = Sir Bo (party)\no = Orc (enemy)")


@pytest.mark.parametrize("who", ["Zoë", "zoe", "Brightblade", "sir zoe brightblade", "Zoe\u0308"])
def test_one_word_of_a_name_will_do_with_or_without_its_accents(who):
    assert KNIGHTS.query(who, "Orc").attacker.name == "Sir Zoë Brightblade"


def test_a_word_that_two_names_share_is_not_enough_and_a_whole_name_comes_first():
    with pytest.raises(bs.QuestionError, match="could be any of Sir Zoë Brightblade, Sir Bo"):
        KNIGHTS.query("Sir", "Orc")
    camp = bs.parse("c.o\n\nc = Orc Chief (enemy)\no = Orc (enemy)")
    assert [camp.query(who, "B1").attacker.name for who in ("orc", "chief")] == ["Orc", "Orc Chief"]


@pytest.mark.parametrize("copied", [deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_of_an_encounter_that_has_been_used_gives_the_same_answers(copied):
    original = sketch("A.._T", "effect: fog, radius 5 ft, on T", rules="3.5")
    verdict, exposure = original.query("A", "T"), original.exposure()
    twin = copied(original)
    assert twin.to_dict() == original.to_dict()
    assert (twin.query("A", "T").ac_bonus, twin.query("A", "T").miss_chance) == (4, 0.2)
    assert twin.end("fog").query("A", "T").miss_chance == 0
    assert copied(verdict).to_dict() == verdict.to_dict()
    assert np.array_equal(copied(exposure).commands, exposure.commands)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda: ROOM.area(2, "A1"), "An area is given in words, not as 2"),
        (lambda: ROOM.area("burst 1", "A1", bonus="5"), "'5' will not do for bonus"),
        (lambda: ROOM.area("burst 1", "A1", bonus=5, ac=1.5), "1.5 will not do for ac"),
        (lambda: ROOM.with_rules("5e").area("burst 1", "A1", dc="15"), "will not do for dc"),
        (lambda: ROOM.zone("Erdan", attack="rangd"), "Did you mean 'ranged'"),
        (lambda: ROOM.threat("Erdan", attack=1), "not a kind of attack"),
        (lambda: ROOM.query("Erdan", "Orc 1", attack=["melee"]), "not a kind of attack"),
        (lambda: ROOM.effect(None), "An effect is given in words"),
        (lambda: ROOM.mark("Erdan", ["prone"]), "A trait is given in words"),
    ],
)
def test_a_value_of_the_wrong_type_says_what_is_wanted(question, message):
    with pytest.raises(bs.QuestionError, match=message):
        question()


def test_a_creature_that_is_no_longer_large_is_medium():
    ogre = sketch("A.TT/..TT", T="large")
    assert [ogre.mark("T", f"not {size}").creatures["T"].size for size in ("large", "huge")] == [
        1,
        2,
    ]
