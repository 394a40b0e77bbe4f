//! An element that counts the steps of a selector through the tree. A short selector, such as
//! `:is(:is(a b) b) b`, can take exponentially many, and the matcher has no limit of its own.

use std::cell::Cell;
use std::fmt::{self, Debug, Formatter};

use html5ever::Namespace;
use scraper::ElementRef;
use scraper::selector::{CssLocalName, CssString, NonTSPseudoClass, PseudoElement, Simple};
use selectors::attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint};
use selectors::bloom::BloomFilter;
use selectors::matching::{ElementSelectorFlags, MatchingContext};
use selectors::{Element, OpaqueElement};

use crate::error::Result;
use crate::limits::Limit;

/// Reading so many bytes of an element's attributes costs as much as a step to another node.
const BYTES_IN_A_STEP: usize = 32;
/// What an attribute that is passed over counts as.
const BYTES_FOR_A_NAME: usize = 4;

/// What has gone into applying a page's styles.
pub(super) struct Work {
    done: Cell<usize>,
    limit: Limit,
}

impl Work {
    pub(super) fn up_to(limit: Limit) -> Self {
        Self { done: Cell::new(0), limit }
    }

    /// It is an error from when the limit is passed.
    pub(super) fn add(&self, more: usize) -> Result<()> {
        self.done.update(|done| done.saturating_add(more));
        self.limit.check(self.done.get())
    }
}

/// Once `work` is past its limit it has no relatives, so that matching ends. The answer is then void.
#[derive(Clone, Copy)]
pub(super) struct Metered<'a> {
    pub(super) element: ElementRef<'a>,
    pub(super) work: &'a Work,
    /// What each node that is visited adds to `work`.
    pub(super) cost: usize,
}

impl<'a> Metered<'a> {
    fn first_among(&self, nodes: impl Iterator<Item = Option<ElementRef<'a>>>) -> Option<Self> {
        let mut paid_for = nodes.take_while(|_| self.pay_for_steps(1));
        Some(Self { element: paid_for.find_map(|element| element)?, ..*self })
    }

    fn pay_for_steps(&self, steps: usize) -> bool {
        self.work.add(self.cost.saturating_mul(steps)).is_ok()
    }

    fn pay_for_attribute(&self, wanted: &str) -> bool {
        let read = |(name, value): (&str, &str)| match name == wanted {
            true => value.len(),
            false => BYTES_FOR_A_NAME,
        };
        self.pay_for_steps(self.element.value().attrs().map(read).sum::<usize>() / BYTES_IN_A_STEP)
    }
}

impl Debug for Metered<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.element.fmt(f)
    }
}

impl Element for Metered<'_> {
    type Impl = Simple;

    fn parent_element(&self) -> Option<Self> {
        self.first_among(self.element.parent().into_iter().map(ElementRef::wrap))
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.first_among(self.element.prev_siblings().map(ElementRef::wrap))
    }

    fn next_sibling_element(&self) -> Option<Self> {
        self.first_among(self.element.next_siblings().map(ElementRef::wrap))
    }

    fn first_element_child(&self) -> Option<Self> {
        self.first_among(self.element.children().map(ElementRef::wrap))
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.element.is_same_type(&other.element)
    }

    fn opaque(&self) -> OpaqueElement {
        self.element.opaque()
    }

    fn parent_node_is_shadow_root(&self) -> bool {
        self.element.parent_node_is_shadow_root()
    }

    fn is_pseudo_element(&self) -> bool {
        self.element.is_pseudo_element()
    }

    fn is_html_element_in_html_document(&self) -> bool {
        self.element.is_html_element_in_html_document()
    }

    fn has_local_name(&self, name: &CssLocalName) -> bool {
        self.element.has_local_name(name)
    }

    fn has_namespace(&self, namespace: &Namespace) -> bool {
        self.element.has_namespace(namespace)
    }

    fn attr_matches(
        &self,
        namespace: &NamespaceConstraint<&Namespace>,
        name: &CssLocalName,
        operation: &AttrSelectorOperation<&CssString>,
    ) -> bool {
        self.pay_for_attribute(&name.0) && self.element.attr_matches(namespace, name, operation)
    }

    fn match_non_ts_pseudo_class(
        &self,
        class: &NonTSPseudoClass,
        context: &mut MatchingContext<Simple>,
    ) -> bool {
        self.element.match_non_ts_pseudo_class(class, context)
    }

    fn match_pseudo_element(
        &self,
        pseudo: &PseudoElement,
        context: &mut MatchingContext<Simple>,
    ) -> bool {
        self.element.match_pseudo_element(pseudo, context)
    }

    fn apply_selector_flags(&self, flags: ElementSelectorFlags) {
        self.element.apply_selector_flags(flags);
    }

    fn is_link(&self) -> bool {
        self.element.is_link()
    }

    fn is_html_slot_element(&self) -> bool {
        self.element.is_html_slot_element()
    }

    fn has_id(&self, id: &CssLocalName, case: CaseSensitivity) -> bool {
        self.element.has_id(id, case)
    }

    fn has_class(&self, name: &CssLocalName, case: CaseSensitivity) -> bool {
        self.pay_for_attribute("class") && self.element.has_class(name, case)
    }

    fn has_custom_state(&self, name: &CssLocalName) -> bool {
        self.element.has_custom_state(name)
    }

    fn imported_part(&self, name: &CssLocalName) -> Option<CssLocalName> {
        self.element.imported_part(name)
    }

    fn is_part(&self, name: &CssLocalName) -> bool {
        self.element.is_part(name)
    }

    fn is_empty(&self) -> bool {
        let mut paid_for = self.element.children().take_while(|_| self.pay_for_steps(1));
        !paid_for.any(|child| child.value().is_element() || child.value().is_text())
    }

    fn is_root(&self) -> bool {
        self.element.is_root()
    }

    fn add_element_unique_hashes(&self, filter: &mut BloomFilter) -> bool {
        self.element.add_element_unique_hashes(filter)
    }
}
