//! The one stage: generate, evaluate, reward. LibAFL's `GenStage` drops the result that the agents need.

use corpus::TestCase;
use libafl::corpus::{Corpus, InMemoryCorpus, OnDiskCorpus};
use libafl::generators::Generator;
use libafl::stages::Stage;
use libafl::state::{HasCorpus, StdState};
use libafl::{Error, Evaluator, HasFeedback};
use libafl_bolts::rands::StdRand;

use crate::agents::PlannedGenerator;
use crate::feedback::UcbFeedback;
use crate::into_libafl;
use crate::link::Link;

pub type State = StdState<OnDiskCorpus<TestCase>, TestCase, StdRand, InMemoryCorpus<TestCase>>;

pub struct GenerationStage(pub PlannedGenerator);

impl<E, Z> Stage<E, Link, State, Z> for GenerationStage
where
    Z: Evaluator<E, Link, TestCase, State> + HasFeedback<Feedback = UcbFeedback>,
{
    fn perform(&mut self, fuzzer: &mut Z, executor: &mut E, state: &mut State, link: &mut Link) -> Result<(), Error> {
        let input = self.0.generate(state)?;
        let (_, kept) = fuzzer.evaluate_input(state, executor, link, &input)?;
        if let Some(id) = kept {
            // The corpus only logs a failed write. Writing again brings out the error.
            if let Some(path) = state.corpus().get(id)?.borrow().file_path().as_ref().filter(|path| !path.exists()) {
                input.write(path).map_err(into_libafl)?;
            }
        }
        // There is no gain when the objective fired, which is once for each finding.
        let feedback = fuzzer.feedback_mut();
        if let (Some(agents), Some(gain)) = (&mut self.0.agents, feedback.gain.take()) {
            let counts = &mut link.report.counts;
            counts.updates =
                agents.reward(&gain, counts.instructions.distinct, &feedback.coverage).map_err(into_libafl)?;
        }
        Ok(())
    }
}
