//! Tests with 100 or more cards or processes.

use insta::assert_snapshot;

use super::*;

#[test]
fn board_claim_by_concurrent_agents_succeeds_for_exactly_one() {
    let env = TestEnvironment::new();
    for id in import_cards(&env, &"- [ ] a\n".repeat(50)).stdout.lines() {
        let claims: Vec<_> =
            (0..16).map(|index| env.spawn_inspan(&format!("--as w{index} board claim {id}"))).collect();
        let exit_codes: Vec<i32> = claims.into_iter().map(|claim| claim.wait_for_exit().exit_code).collect();
        assert_eq!(exit_codes.iter().filter(|&&exit_code| exit_code == 3).count(), 15, "{exit_codes:?}");
        let winner_index = exit_codes.iter().position(|&exit_code| exit_code == 0).unwrap();
        assert_eq!(env.run_json(&format!("board show {id}"))["owner"], format!("w{winner_index}"));
    }
}

#[test]
fn board_with_many_captured_prompts_only_counts_them() {
    let env = TestEnvironment::new();
    let prompts = "{\"title\": \"chat\", \"status\": \"review\", \"captured\": true}\n".repeat(100);
    let cards = r#"{"id": "A-1", "title": "日本語のドキュメントを全部書き直す", "tags": ["needs:you"]}
        {"id": "A-2", "title": "Second", "depends_on": ["A-1"]}
        {"id": "A-3", "title": "Old", "status": "doing", "owner": "api", "updated_at": "2020-01-01T00:00:00Z"}
        {"id": "A-4", "title": "Real", "status": "review"}
        {"title": "Closed", "status": "done"}"#;
    import_cards(&env, &(prompts + cards));
    let terminal = TestTerminal::open_with_size(&env, 64, 20);
    terminal.enter_line("inspan board");
    let screen = terminal.wait_for_text("discarded\nready$");
    assert_snapshot!(screen.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim_end(), @r"
    ready$ inspan board
    TODO 2                DOING 1               REVIEW 1
    A-1                   A-3 @api              A-4
     日本語のドキュメン…   Old                   Real
     ! needs you           ! rotting            + 100 prompts
    A-2
     Second
     ! blocked

    1 done · 0 verified · 0 discarded
    ready$
    ");
}
