"""What is no error, but probably not what was meant, is done and remarked on."""


def test_removing_a_dependency_that_is_none_says_so(project):
    project.add()
    project.add("Second", "--depends-on", "1")
    remove = ("edit", 2, "--remove-dependency")
    assert "2 is unchanged (it did not depend on 99)" in project.ok(*remove, "99")
    assert "(it did not depend on 99)" in project.ok(*remove, "#01,99")
    assert project.status(2) == "todo"


def test_an_assignee_that_no_agent_could_be_is_remarked_on(project):
    assert "no agent can have the name 'a b/c'" in project.ok("add", "x", "-a", "a b/c")
    assert "no agent" not in project.ok("add", "x", "-a", "aria")
    project.settings(agents={"rex": {}})
    assert "no agent rxe; did you mean 'rex'?" in project.ok("edit", 1, "-a", "rxe")
    assert "muster.yml has no agent aria" in project.ok("edit", 1, "-a", "aria")
