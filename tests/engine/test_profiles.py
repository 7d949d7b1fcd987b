from fnmatch import fnmatchcase

import pytest

from probes.config import NOTHING_SPECIAL, Config
from probes.config.loader import load
from probes.config.shipped import FOLDER, Operator, shipped_operators

FILES = sorted(FOLDER.iterdir())


def fits(profile, example):
    return profile.match.fits("prod", "ops", example.name, (example.image,))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_shipped_profile_matches_its_real_images_and_no_other_operator_does(file):
    operator = load(file, Operator)
    assert operator in shipped_operators()
    for profile in operator.controllers:
        for example in profile.examples:
            assert fits(profile, example), example
            matching = [each.name for each in shipped_operators() if any(fits(p, example) for p in each.controllers)]
            assert matching == [operator.name], example


@pytest.mark.parametrize("operator", shipped_operators(), ids=lambda operator: operator.name)
def test_an_operators_rights_cover_the_custom_resources_that_its_profile_names(operator):
    named = {name for profile in operator.controllers for name in profile.resources if name.count(".") > 1}
    assert [name for name in named if not any(fnmatchcase(name, right) for right in operator.rights)] == []


@pytest.mark.parametrize(
    "image", ["registry.k8s.io/sig-storage/nfs-subdir-external-provisioner:v4.0.2", "docker.io/library/nginx:1.29"]
)
def test_a_look_alike_gets_no_profile(image):
    assert Config().profile("prod", "ops", "controller", (image,)) is NOTHING_SPECIAL
