//! `report.md`: a finding as text for an upstream issue.

use anyhow::Result;

use super::SelfCheck;
use crate::{Finding, Triage};

/// `reduced_from` is the number of instructions that the original had run when it showed the fault.
/// `source` is the text of `reduced.S`.
pub fn write(finding: &Finding, triage: &Triage, reduced_from: usize, source: Option<&str>) -> Result<String> {
    let Finding { title, explanation, code, start, reduced_instructions, .. } = finding;
    let mut text = format!(
        "# {title}\n\n\
         `{core}` differs from Spike, the reference simulator, which gives the expected outcome.\n\n\
         ```\n{explanation}\n```\n\n\
         ## Program\n\n\
         This is reduced from a run of {reduced_from} instructions to {reduced_instructions}. It starts in M-mode",
        core = triage.name.replace(['`', '\n', '\r'], " "),
    );
    text +=
        &if start.is_empty() { ".\n\n".to_owned() } else { format!(", with:\n\n```\n{}\n```\n\n", start.join("\n")) };
    text += &format!("```asm\n{}\n```\n\n## To reproduce\n\n", code.trim_end());

    let spike =
        format!("On Spike it passes, by storing 1 to `tohost`:\n\n```\n{} reduced.elf\n```\n\n", triage.plain.command);
    let elf = "`reduced.elf` runs on any bench that runs riscv-tests.";
    text += &match finding.self_check {
        SelfCheck::Fails => format!("{elf} On this core it fails, by storing 3 to `tohost`. {spike}"),
        SelfCheck::Hangs => format!("{elf} On this core it never ends. {spike}"),
        SelfCheck::Passes => format!(
            "{elf} It does not fail there: software cannot see this fault, or the fault needs the memory delays of the test case. {spike}"
        ),
        SelfCheck::Absent => {
            "`reduced.elf` is the program for another bench of this core. It does not check itself.\n\n".to_owned()
        }
    };
    if let Some(assembly) = source {
        text += &format!(
            "<details><summary>Its source, <code>reduced.S</code></summary>\n\n```asm\n{}\n```\n\n</details>\n\n",
            assembly.trim_end()
        );
    }
    text += &format!(
        "With HiFuzz, which found it, run this in the folder of this report:\n\n```\nhifuzz replay {} reduced\n```\n\n\
         `trace.txt` lists each step of that run, and `wave.fst` has its signals around cycle {cycle}, which is at time {cycle}0.\n",
        shlex::try_join(triage.options.iter().map(String::as_str))?,
        cycle = finding.fault_cycle,
    );
    Ok(text)
}
